package typings

import (
	"fmt"
	"strings"

	"github.com/kx-engine/kx/engine/internal/lint/schema"
)

// Notice is in the first line of each file, by which kx knows that it may write the file again.
const Notice = "Written by kx types."

var typeScript = language{
	scalars: map[schema.Shape]string{
		schema.String: "string", schema.Bytes: "string", schema.Time: "string", schema.Bool: "boolean", schema.Any: "any",
		schema.Int32: "number", schema.Int64: "number", schema.Float: "number", schema.Quantity: "string | number", schema.IntOrString: "string | number",
	},
	list: "Array<T>", mapping: "Record<string, T>",
	literal: func(values []string) string { return quoteAll(values, " | ") },
	record: func(name string, fields []field) string {
		var text strings.Builder
		for _, f := range fields {
			if f.required {
				fmt.Fprintf(&text, "    %s: %s;\n", quote(f.name), f.spelling)
			} else {
				fmt.Fprintf(&text, "    %s?: %s | null;\n", quote(f.name), f.spelling)
			}
		}
		if fields == nil { // an empty interface would take any field
			text.WriteString("    [field: string]: never;\n")
		}
		return "  export interface " + name + " {\n" + text.String() + "  }\n"
	},
	alias: func(name, of string) string { return "  export type " + name + " = " + of + ";\n" },
	head:  "// " + Notice + ` Use it with: import type { Resource } from "k8s";` + "\ndeclare module \"k8s\" {\n",
	end: `}

declare module "kx" {
  export function containers(obj: import("k8s").Resource): import("k8s").V1Container[];
  export function warn(message: string, path: string | undefined, obj: import("k8s").Resource): void;
  export function error(message: string, path: string | undefined, obj: import("k8s").Resource): void;
}
`,
}

var python = language{
	scalars: map[schema.Shape]string{
		schema.String: "str", schema.Bytes: "str", schema.Time: "str", schema.Bool: "bool", schema.Any: "Any",
		schema.Int32: "int", schema.Int64: "int", schema.Float: "float", schema.Quantity: "str | float", schema.IntOrString: "str | int",
	},
	list: "list[T]", mapping: "dict[str, T]",
	literal: func(values []string) string { return "Literal[" + quoteAll(values, ", ") + "]" },
	record: func(name string, fields []field) string {
		var text strings.Builder
		for _, f := range fields {
			switch {
			case f.required:
				f.spelling = "Required[" + f.spelling + "]"
			case !f.isRecord: // Python has no "?.", so a record that could be None would need a test at every step
				f.spelling += " | None"
			}
			fmt.Fprintf(&text, "    %s: %s,\n", quote(f.name), f.spelling)
		}
		return fmt.Sprintf("%s = TypedDict(%s, {\n%s}, total=False)\n", name, quote(name), &text)
	},
	alias: func(name, of string) string { return name + ": TypeAlias = " + of + "\n" },
	head:  "# " + Notice + " Import it only under typing.TYPE_CHECKING.\nfrom typing import Any, Literal, Required, TypeAlias, TypedDict\n\n",
}
