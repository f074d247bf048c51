// Loads a script, gives it the module "kx", and speaks both guest protocols. main.c calls it, and exits with its result.
(function serve(host) {
  // The exit status with which a script that defines transform_all asks for all objects at once.
  const WANTS_ALL = 3;
  // The one with which an instance that has only a share of the objects asks for one instance to have them all.
  const KEEPS_STATE = 4;
  // After this many objects an instance looks for state once, to give up early.
  const FIRST_LOOK = 16;
  const MAX_PLACES = 4;

  const first = host.read();
  const perObject = first.kind !== "ResourceList";
  const program = perObject ? first.config : first.functionConfig;
  const files = first.data ?? {};
  let results = [];

  // toPlain gives a stand-in for a value that is not plain data.
  function toPlain(value) {
    if (typeof value?.toJSON === "function") return value.toJSON();
    if (Array.isArray(value)) return [...value];
    const type = Object.prototype.toString.call(value).slice("[object ".length, -1);
    if (type === "Object") return { ...value };
    throw new TypeError(`${value === undefined || type === "Number" ? value : "a " + type} cannot be written as JSON`);
  }

  const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

  // An integer beyond 2^53 is a BigInt. These two let it pass through JSON.stringify and JSON.parse unharmed.
  const roundingParse = JSON.parse;
  Object.defineProperty(BigInt.prototype, "toJSON", { value() { return JSON.rawJSON(String(this)); }, writable: true, configurable: true });
  JSON.parse = function parse(text, reviver) {
    text = String(text);
    const value = roundingParse(text, reviver);
    return reviver || !/\d{16}/.test(text) ? value : host.decode(text);
  };

  const shown = (value) => (typeof value === "object" && !(value instanceof Error) ? JSON.stringify(value) : String(value));
  const log = (...values) => host.log(values.map(shown).join(" ") + "\n");
  globalThis.console = { log, info: log, warn: log, error: log, debug: log };
  globalThis.structuredClone = host.clone;
  globalThis.self = globalThis;
  // QuickJS would seed it from fixed bytes. This way kx sees that the script drew random bytes.
  Math.random = host.random;

  // rejected has the reason of each promise that has failed and has no handler so far.
  const rejected = new Map();
  host.onRejection((promise, reason, handled) => (handled ? rejected.delete(promise) : rejected.set(promise, reason)));

  // finish runs all that a call has queued, so that work which nothing awaits is neither lost nor fails unseen.
  function finish(returned) {
    host.runJobs();
    if (returned instanceof Promise) returned = host.settled(returned);
    if (rejected.size > 0) throw rejected.values().next().value;
    return returned;
  }

  function report(severity, message, path, obj) {
    const result = { severity, message: String(message) };
    if (path) result.field = { path };
    if (obj) result.resourceRef = { apiVersion: obj.apiVersion, kind: obj.kind, namespace: obj.metadata?.namespace, name: obj.metadata?.name };
    results.push(result);
  }

  function podSpec({ kind, spec, template }) {
    if (kind === "Pod") return spec;
    if (kind === "PodTemplate") return template?.spec;
    return (kind === "CronJob" ? spec?.jobTemplate?.spec : spec)?.template?.spec;
  }

  let loadedYAML;
  function yamlLibrary() {
    if (loadedYAML) return loadedYAML;
    const library = {};
    const [source, setUp] = host.yamlSources();
    new Function("exports", "module", source)(library, {});
    return (loadedYAML = (0, eval)(setUp)(library, host.decode));
  }

  const kx = {
    warn: (message, path, obj) => report("warning", message, path, obj),
    error: (message, path, obj) => report("error", message, path, obj),
    fail(message) {
      throw Object.assign(new Error(message), { name: "fail" });
    },
    containers(obj) {
      const pod = podSpec(obj);
      const all = [];
      if (Array.isArray(pod?.initContainers)) all.push(...pod.initContainers);
      if (Array.isArray(pod?.containers)) all.push(...pod.containers);
      if (Array.isArray(pod?.ephemeralContainers)) all.push(...pod.ephemeralContainers);
      return all;
    },
    data(name) {
      if (!Object.hasOwn(files, name)) throw new Error(`the step has no data file ${JSON.stringify(name)}: list it in the step's files`);
      return files[name];
    },
    random(name, length = 32) {
      const key = `kx:random:${length}:${name}`;
      if (Object.hasOwn(files, key)) return files[key];
      // kx answers by running the script again, with the value among its data.
      results.push({ severity: "info", message: key, tags: { rule: "kx-random" } });
      return "x".repeat(length);
    },
    json: {
      decode: (text) => JSON.parse(text),
      encode: (value, indent = 0) => JSON.stringify(host.decode(host.encode(value, toPlain)), null, indent),
    },
    yaml: {
      decode(text) {
        const documents = yamlLibrary().read(text);
        if (documents.length > 1) throw new Error("the text has several documents: use yaml.decode_all");
        return documents[0] ?? null;
      },
      decode_all: (text) => yamlLibrary().read(text),
      encode: (value) => yamlLibrary().write(value),
    },
    base64: {
      decode: (text) => decodeURIComponent(escape(atob(text))),
      encode: (text) => btoa(unescape(encodeURIComponent(text))),
    },
  };

  function require(name) {
    if (name === "kx") return kx;
    throw new Error(`cannot import ${JSON.stringify(name)}: the sandbox has only the files that a script imports by a fixed name`);
  }

  // describe leads with the script's line, and names the nearest few calls that led there.
  function describe(failure) {
    const places = String(failure?.stack).match(/kx-bundle:\d+:\d+/g) ?? [program.main];
    const callers = places.slice(1, MAX_PLACES).join(", ");
    const hint = failure?.message === "crypto is not defined" ? "; for a password or a token, use random(name) from the module kx" : "";
    return `${places[0]}: ${shown(failure)}${hint}${callers && ` (called from ${callers})`}`;
  }

  // isAsLoaded is set only for a share of the objects.
  let isAsLoaded;

  // load returns the script's function, and whether it takes all objects at once.
  function load() {
    const module = { exports: {} };
    const code = program.files[program.main];
    // Only code inside the bundle can read its variables.
    const opened = program.shared ? code.replace(/\}\)\s*$/, ";return (kx$name) => eval(kx$name)})") : code;
    const variable = host.evaluate(opened)(module, module.exports, require);
    finish();
    if (program.shared) isAsLoaded = variable ? (0, eval)(host.stateSource())(code, variable, [program.config, files]) : () => false;
    const names = program.function ? [program.function] : ["transform", "transform_all"];
    const defined = names.filter((name) => module.exports[name] !== undefined);
    if (defined.length > 1) throw "export transform or transform_all, not both";
    if (defined.length === 0) throw `export a function named ${names.join(" or ")}`;
    if (typeof module.exports[defined[0]] !== "function") throw `${defined[0]} must be a function`;
    return [module.exports[defined[0]], defined[0] === "transform_all"];
  }

  let transform, takesAll;
  try {
    [transform, takesAll] = load();
  } catch (failure) {
    host.log(describe(failure) + "\n");
    return program.shared ? KEEPS_STATE : 1;
  }

  // call returns the objects that stand for the subject.
  function call(subject) {
    const returned = finish(transform(subject, program.config)) ?? subject;
    const objects = Array.isArray(returned) ? returned : [returned];
    for (const object of objects) {
      if (!isObject(object)) {
        const type = object === null ? "null" : Array.isArray(object) ? "array" : typeof object;
        throw `returned a value of type ${type} where an object belongs: return nothing, or a list of objects ([] drops)`;
      }
    }
    return objects;
  }

  function reply(value) {
    if (results.length === 0) return host.reply(value, toPlain);
    value.results = results;
    host.reply(value, toPlain);
    results = [];
  }

  function crash(failure, value) {
    report("error", describe(failure));
    reply(value);
  }

  if (!perObject) {
    const list = { apiVersion: first.apiVersion, kind: first.kind, items: first.items };
    try {
      reply(takesAll ? { ...list, items: call(first.items) } : list);
    } catch (failure) {
      crash(failure, { ...list, items: [] });
    }
    return 0;
  }
  if (takesAll) return WANTS_ALL;
  if (program.shared && results.length > 0) return KEEPS_STATE;
  try {
    for (let obj, count = 1; (obj = host.read()) !== undefined; count++) {
      reply({ objects: call(obj) });
      if (program.shared && count === FIRST_LOOK && !isAsLoaded()) return KEEPS_STATE;
    }
    if (program.shared && !isAsLoaded()) return KEEPS_STATE;
  } catch (failure) {
    if (program.shared) return KEEPS_STATE;
    // The run has failed, and one report of the bug is enough.
    crash(failure, {});
    while (host.read() !== undefined) reply({});
  }
  return 0;
});
