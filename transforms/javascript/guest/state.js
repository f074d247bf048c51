// Tells whether a script has kept anything from its objects. If it ends each share of them as it began it, several instances give
// the same result as one would.
//
// code is the script's bundle, variable gives the value of a name at its top level, and roots are the other values that it gets.
// The result is a function that reports whether all is still as it is now. That is never so for a script with something that
// cannot be looked into, such as a closure or a generator.
(function watch(code, variable, roots) {
  const MAX_CODE = 32 << 10;
  if (code.length > MAX_CODE || /\b(eval|Function|Proxy|class)\b/.test(code)) return () => false;

  // Every word stands in for a list of the top level's names, which JavaScript does not give.
  const words = new Set(code.match(/[A-Za-z_$\\][\w$\\]*/g));
  words.delete("arguments");
  const plain = new Set([null, Object.prototype, Array.prototype, RegExp.prototype, Map.prototype, Set.prototype]);
  const sourceOf = (fn) => Function.prototype.toString.call(fn);
  // The bundler indents whatever has a scope of its own, and exports through getters of one form.
  const isAtTopLevel = (fn) => code.includes(`\n${sourceOf(fn)}`) || code.includes(`\nvar ${fn.name} = ${sourceOf(fn)};`);
  const isForeign = (fn) => !code.includes(sourceOf(fn)) && !fn.name.startsWith("bound ");
  const isExport = (getter) => /^\(\) => [\w$]+(\[key\])?$/.test(sourceOf(getter));

  function gather() {
    const facts = [];
    const pending = [...roots];
    for (const word of words) {
      try {
        pending.push(word, variable(word));
      } catch {
        // It names nothing.
      }
    }
    for (const seen = new Set(); pending.length > 0; ) {
      const value = pending.pop();
      facts.push(value);
      if (Object(value) !== value || seen.has(value)) continue;
      seen.add(value);
      const isBuiltInPrototype = Object.hasOwn(value, "constructor") && value.constructor?.prototype === value && isForeign(value.constructor);
      if (typeof value === "function" ? !isAtTopLevel(value) && !isForeign(value) : !isBuiltInPrototype && !plain.has(Object.getPrototypeOf(value))) return null;
      if (value instanceof Map || value instanceof Set) for (const entry of value.entries()) pending.push(...entry);
      for (const key of Reflect.ownKeys(value)) {
        const { value: member, get, set } = Object.getOwnPropertyDescriptor(value, key);
        pending.push(key, member, set, get && isExport(get) ? get() : get);
      }
    }
    return facts;
  }

  const before = gather();
  return () => {
    const now = before && gather();
    return now !== null && now.length === before.length && now.every((fact, i) => Object.is(fact, before[i]));
  };
});
