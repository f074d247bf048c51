// A small helper for kx transforms in AssemblyScript. It reads fields straight from an object's JSON text and answers
// with a patch.

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const NEWLINE = 0x0a;

/** A piece of JSON text. It is empty for a field that is not there. */
export class Json {
  constructor(readonly text: string) {}

  get exists(): bool {
    return this.text != "" && this.text != "null";
  }

  get(key: string): Json {
    const members = this.text.startsWith("{") ? split(this.text) : new Array<Json>();
    for (let i = 0; i < members.length; i += 2) {
      if (members[i].string() == key) return members[i + 1];
    }
    return new Json("");
  }

  items(): Json[] {
    return this.text.startsWith("[") ? split(this.text) : new Array<Json>();
  }

  /** A string as it is, another value as JSON, and the fallback if there is none. */
  string(fallback: string = ""): string {
    if (!this.exists) return fallback;
    return this.text.startsWith('"') ? unquote(this.text) : this.text;
  }
}

/** The object in hand, and the reply about it. Values are given as JSON: see quote. */
export class Obj extends Json {
  private operations: string[] = [];
  private objects: string[] = [];
  private results: string[] = [];
  private replaced: bool = false;

  /** Adds one RFC 6902 operation. */
  patch(op: string, pointer: string, json: string = ""): void {
    const value = json == "" ? "" : `,"value":${json}`;
    this.operations.push(`{"op":${quote(op)},"path":${quote(pointer)}${value}}`);
  }

  /** Adds an object to those that replace this one; any patch is then left out. */
  emit(json: string): void {
    this.replaced = true;
    this.objects.push(json);
  }

  drop(): void {
    this.replaced = true;
  }

  /** Reports a "warning", or an "error", which fails the run. */
  report(severity: string, message: string, path: string = ""): void {
    const field = path == "" ? "" : `,"field":{"path":${quote(path)}}`;
    this.results.push(`{"severity":${quote(severity)},"message":${quote(message)}${field}}`);
  }

  reply(): string {
    const members: string[] = [];
    if (this.replaced) members.push(`"objects":[${this.objects.join(",")}]`);
    else if (this.operations.length) members.push(`"patch":[${this.operations.join(",")}]`);
    if (this.results.length) members.push(`"results":[${this.results.join(",")}]`);
    return `{${members.join(",")}}\n`;
  }
}

/** Answers kx, calling transform for each object with the step's `with`. Keep no state between calls. */
export function run(transform: (obj: Obj, config: Json) => void): void {
  const config = new Json(readLine()).get("config");
  for (let line = readLine(); line != ""; line = readLine()) {
    const obj = new Obj(line);
    transform(obj, config);
    process.stdout.write(obj.reply());
  }
}

/** A string as JSON. */
export function quote(text: string): string {
  const parts = ['"'];
  for (let i = 0; i < text.length; i++) {
    const c = text.charCodeAt(i);
    const plain = c >= 0x20 && c != QUOTE && c != BACKSLASH;
    parts.push(plain ? text.charAt(i) : "\\u" + c.toString(16).padStart(4, "0"));
  }
  return parts.join("") + '"';
}

function unquote(json: string): string {
  const parts: string[] = [];
  let from = 1;
  for (let i = json.indexOf("\\"); i >= 0; i = json.indexOf("\\", from)) {
    parts.push(json.slice(from, i));
    const letter = json.charAt(i + 1);
    const short = "bfnrt".indexOf(letter);
    from = i + (letter == "u" ? 6 : 2);
    if (letter == "u") parts.push(String.fromCharCode(i32.parse(json.slice(i + 2, from), 16)));
    else parts.push(short < 0 ? letter : "\b\f\n\r\t".charAt(short));
  }
  return parts.join("") + json.slice(from, -1);
}

/** A list's items, or a map's keys and values in turn. */
function split(json: string): Json[] {
  const members: Json[] = [];
  for (let i = 1, start = 1, depth = 0; i < json.length; i++) {
    const c = json.charCodeAt(i);
    if (c == QUOTE) {
      while (json.charCodeAt(++i) != QUOTE) i += i32(json.charCodeAt(i) == BACKSLASH);
    } else if (i == json.length - 1 || (depth == 0 && (c == 0x2c || c == 0x3a))) { // , :
      if (i > start) members.push(new Json(json.slice(start, i).trim()));
      start = i + 1;
    } else {
      depth += i32(c == 0x7b || c == 0x5b) - i32(c == 0x7d || c == 0x5d); // { [ } ]
    }
  }
  return members;
}

let input = new Uint8Array(64 * 1024);

/** kx hands over at most one line for each read. */
function readLine(): string {
  let length = 0;
  while (length == 0 || input[length - 1] != NEWLINE) {
    if (length == input.length) {
      const larger = new Uint8Array(2 * length);
      larger.set(input);
      input = larger;
    }
    const count = process.stdin.read(input.buffer, length);
    if (count <= 0) break;
    length += count;
  }
  return String.UTF8.decodeUnsafe(input.dataStart, length).trimEnd();
}
