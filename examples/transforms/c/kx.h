// A small helper for kx transforms in C. It reads fields straight from an object's JSON text and answers with a patch.
// Include it in one file, define transform(), and build with: zig cc --target=wasm32-wasi
#ifndef KX_H
#define KX_H

#define _POSIX_C_SOURCE 200809L
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// kx_json is a piece of JSON text. It is empty for a field that is not there. Print it with "%.*s" and KX(value).
typedef struct {
  const char *text;
  int length;
} kx_json;

#define KX(value) (value).length, (value).text

// kx calls this for each object. Keep no state between calls.
static void transform(kx_json obj, kx_json config);

static inline kx_json kx_literal(const char *json) { return (kx_json){json, (int)strlen(json)}; }

static inline bool kx_starts_with(kx_json value, const char *json) {
  return (size_t)value.length >= strlen(json) && memcmp(value.text, json, strlen(json)) == 0;
}

// kx_equals compares JSON text, so a string needs its quotes: kx_equals(kind, "\"Pod\"").
static inline bool kx_equals(kx_json value, const char *json) {
  return (size_t)value.length == strlen(json) && kx_starts_with(value, json);
}

static inline bool kx_exists(kx_json value) { return value.length > 0 && !kx_equals(value, "null"); }

static inline kx_json kx_or(kx_json value, const char *json) { return kx_exists(value) ? value : kx_literal(json); }

// kx_inner is a string without its quotes, and still escaped.
static inline kx_json kx_inner(kx_json value) {
  return kx_starts_with(value, "\"") ? (kx_json){value.text + 1, value.length - 2} : value;
}

// kx_next steps through a list's items, or a map's keys and values in turn. Start with a zeroed item.
static inline bool kx_next(kx_json parent, kx_json *item) {
  if (!kx_starts_with(parent, "{") && !kx_starts_with(parent, "[")) return false;
  const char *at = item->text ? item->text + item->length : parent.text + 1;
  const char *end = parent.text + parent.length - 1;
  at += strspn(at, ",: \t");
  const char *start = at;
  for (int depth = 0; at < end && (depth > 0 || !strchr(",: \t", *at)); at++) {
    if (*at == '"') {
      while (*++at != '"') at += *at == '\\';
    }
    depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
  }
  *item = (kx_json){start, (int)(at - start)};
  return at > start;
}

static inline kx_json kx_get(kx_json map, const char *key) {
  for (kx_json item = {0}; kx_starts_with(map, "{") && kx_next(map, &item);) {
    bool found = kx_equals(kx_inner(item), key);
    if (kx_next(map, &item) && found) return item;
  }
  return kx_literal("");
}

// kx_list gathers the members of a JSON array, each after a comma.
typedef struct {
  char *text;
  size_t length;
} kx_list;

static kx_list kx_operations, kx_objects, kx_results;
static bool kx_replaced;

__attribute__((format(printf, 2, 0))) static inline void kx_append(kx_list *list, const char *format, va_list args) {
  va_list again;
  va_copy(again, args);
  size_t length = (size_t)vsnprintf(NULL, 0, format, again);
  va_end(again);
  if (!(list->text = realloc(list->text, list->length + length + 2))) abort();
  list->text[list->length++] = ',';
  list->length += (size_t)vsnprintf(list->text + list->length, length + 1, format, args);
}

#define KX_APPEND(list)              \
  va_list args;                      \
  va_start(args, format);            \
  kx_append(&(list), format, args);  \
  va_end(args)

// kx_patch adds one RFC 6902 operation.
__attribute__((format(printf, 1, 2))) static inline void kx_patch(const char *format, ...) { KX_APPEND(kx_operations); }

// kx_emit adds an object to those that replace the one in hand; any patch is then left out.
__attribute__((format(printf, 1, 2))) static inline void kx_emit(const char *format, ...) {
  kx_replaced = true;
  KX_APPEND(kx_objects);
}

static inline void kx_drop(void) { kx_replaced = true; }

// kx_result adds one result in the KRM form. Severity "error" fails the run.
__attribute__((format(printf, 1, 2))) static inline void kx_result(const char *format, ...) { KX_APPEND(kx_results); }

static inline void kx_print(const char *before, const char *key, kx_list list) {
  printf("%s\"%s\":[%s]", before, key, list.length ? list.text + 1 : "");
}

// Never called. Its export tells kx to speak the each protocol.
__attribute__((export_name("kx_each_v1"))) void kx_each_v1(void) {}

static inline kx_json kx_read_line(char **line, size_t *capacity) {
  ssize_t length = getline(line, capacity, stdin);
  return length > 0 ? (kx_json){*line, (int)length - ((*line)[length - 1] == '\n')} : kx_literal("");
}

int main(void) {
  char *header = NULL, *line = NULL;
  size_t header_capacity = 0, capacity = 0;
  kx_json config = kx_get(kx_read_line(&header, &header_capacity), "config");
  for (kx_json obj; (obj = kx_read_line(&line, &capacity)).length > 0;) {
    transform(obj, config);
    bool changed = kx_replaced || kx_operations.length;
    putchar('{');
    if (changed) kx_print("", kx_replaced ? "objects" : "patch", kx_replaced ? kx_objects : kx_operations);
    if (kx_results.length) kx_print(changed ? "," : "", "results", kx_results);
    puts("}");
    kx_operations.length = kx_objects.length = kx_results.length = 0;
    kx_replaced = false;
  }
  return 0;
}

#endif
