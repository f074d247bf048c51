// The module "kx", which every JavaScript and TypeScript transform can import.
declare module "kx" {
  /** A Kubernetes object. An integer beyond 2^53 is a bigint. */
  export interface KubernetesObject {
    apiVersion: string;
    kind: string;
    metadata: {
      name?: string;
      namespace?: string;
      labels?: Record<string, string>;
      annotations?: Record<string, string>;
      [field: string]: any;
    };
    [field: string]: any;
  }

  export interface Container {
    name: string;
    image?: string;
    [field: string]: any;
  }

  /** What a transform returns: nothing to keep its edits, or the objects that take the place of its input. */
  export type Result = void | KubernetesObject | KubernetesObject[];

  /** The init, ordinary and ephemeral containers of a Pod or of a workload's pod template. */
  export function containers(obj: KubernetesObject): Container[];

  /** A file from the step's `files`: parsed if it is YAML or JSON, and otherwise its text. */
  export function data<T = any>(name: string): T;

  /** Random letters and digits, 32 by default, which kx masks and remembers under the name. */
  export function random(name: string, length?: number): string;

  /** Reports a warning on a field such as "spec.containers[0].image". In transform_all, obj names the object. */
  export function warn(message: string, path?: string, obj?: KubernetesObject): void;

  /** Reports an error, which fails the run once all objects are seen. */
  export function error(message: string, path?: string, obj?: KubernetesObject): void;

  /** Fails the run at once. */
  export function fail(message: string): never;

  export const json: {
    decode(text: string): any;
    encode(value: unknown, indent?: number): string;
  };

  export const yaml: {
    decode(text: string): any;
    decode_all(text: string): any[];
    encode(value: unknown): string;
  };

  /** Between UTF-8 text and padded base64, as in a Secret's data. */
  export const base64: {
    decode(text: string): string;
    encode(text: string): string;
  };
}
