// Sets js-yaml up to read and write as the yaml helper of the other script languages does.
(function setUp(library, exactInteger) {
  const TAG = "tag:yaml.org,2002:";
  const WORDS = new Map(
    [
      [null, "~ null Null NULL "],
      [true, "true True TRUE"],
      [false, "false False FALSE"],
      [Infinity, ".inf .Inf .INF +.inf +.Inf +.INF"],
      [-Infinity, "-.inf -.Inf -.INF"],
      [NaN, ".nan .NaN .NAN"],
    ].flatMap(([value, words]) => words.split(" ").map((word) => [word, value])),
  );

  // resolve gives an unquoted scalar its type. Numbers are those of kubectl, so 0644 is octal.
  function resolve(text) {
    if (WORDS.has(text)) return WORDS.get(text);
    const number = /^[-+0-9]/.test(text) ? text.replaceAll("_", "") : text;
    const [, sign, digits] = number.match(/^([-+]?)(0x[0-9a-f]+|0o[0-7]+|0b[01]+|0[0-7]+)$/i) ?? [];
    if (digits) {
      const whole = BigInt(digits.replace(/^0(?=\d)/, "0o")) * (sign === "-" ? -1n : 1n);
      if (whole >= -(2n ** 63n) && whole < 2n ** 64n) return exactInteger(String(whole));
    }
    if (/^[-+]?\d+$/.test(number)) return exactInteger(String(BigInt(number)));
    const isFloat = /^[-+]?(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i.test(number) && Number.isFinite(Number(number));
    return isFloat ? Number(number) : text;
  }

  // Unquoted is a scalar that is not yet resolved. As a key it is the text that was written.
  class Unquoted {
    static MERGED = Symbol();
    #text;
    // js-yaml would merge the fields of a scalar as it does a map's.
    merged = Unquoted.MERGED;
    constructor(text) {
      this.#text = text ?? "";
    }
    get [Symbol.toStringTag]() {
      return "Unquoted";
    }
    toString() {
      return this.#text;
    }
  }

  // finish resolves the scalars, and gives each alias a copy of its own.
  function finish(value) {
    if (value instanceof Unquoted) return resolve(String(value));
    if (value === Unquoted.MERGED) throw new Error("<< takes a map or a list of maps");
    if (Array.isArray(value)) return value.map(finish);
    if (typeof value !== "object" || value === null) return value;
    if (Object.hasOwn(value, "[object Object]")) throw new Error("a key must be a scalar");
    return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, finish(member)]));
  }

  const isTyped = (text) => typeof resolve(text ?? "") !== "string";
  const scalar = (name, options) => new library.Type(TAG + name, { kind: "scalar", construct: (text) => new Unquoted(text), ...options });
  const forReading = library.FAILSAFE_SCHEMA.extend({
    implicit: [library.types.merge, scalar("unquoted")],
    explicit: ["null", "bool", "int", "float"].map((name) => scalar(name, { resolve: isTyped })),
  });

  // A string is quoted if a type of the schema would take it.
  const { int } = library.types;
  const predicate = (value) => typeof value === "bigint" || int.predicate(value);
  const anyInteger = new library.Type(int.tag, { ...int.options, predicate, resolve: (text) => isTyped(text) || int.resolve(text) });
  const forWriting = library.DEFAULT_SCHEMA.extend({ implicit: [anyInteger] });

  return {
    read: (text) => library.loadAll(text, null, { schema: forReading, json: true }).map(finish).filter((document) => document != null),
    write: (value) => library.dump(value, { schema: forWriting, lineWidth: -1, noRefs: true, quotingType: '"' }),
  };
});
