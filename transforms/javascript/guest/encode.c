#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "json.h"

// MAX_DEPTH is far past any real object, and stops a value that contains itself.
enum { MAX_DEPTH = 1000 };

void buffer_reserve(buffer *b, size_t more) {
    if (more <= b->capacity - b->length) return;
    b->capacity = b->length + b->length / 2 + more + 4096;
    if (b->capacity < more || !(b->bytes = realloc(b->bytes, b->capacity))) abort();
}

void buffer_append(buffer *b, const char *bytes, size_t length) {
    buffer_reserve(b, length);
    memcpy(b->bytes + b->length, bytes, length);
    b->length += length;
}

static void put(buffer *b, char c) {
    buffer_reserve(b, 1);
    b->bytes[b->length++] = c;
}

// close_with ends an object or array whose members each have a comma after them.
static void close_with(buffer *b, char bracket) {
    b->length -= b->bytes[b->length - 1] == ',';
    put(b, bracket);
}

typedef struct {
    JSContext *ctx;
    buffer *out;
    JSValueConst convert, plain_prototype;
    JSClassID plain_class;
} encoder;

static bool encode_value(encoder *e, JSValueConst value, int depth);

// encode_owned frees the value, which may be an exception.
static bool encode_owned(encoder *e, JSValue value, int depth) {
    bool ok = !JS_IsException(value) && encode_value(e, value, depth);
    JS_FreeValue(e->ctx, value);
    return ok;
}

// encode_text quotes and frees a string from QuickJS.
static bool encode_text(encoder *e, const char *text, size_t length) {
    if (!text) return false;
    buffer *b = e->out;
    buffer_reserve(b, length + 2);
    char *to = b->bytes + b->length;
    *to++ = '"';
    for (size_t i = 0; i < length; i++) {
        unsigned char c = (unsigned char)text[i];
        if (c >= ' ' && c != '"' && c != '\\') {
            *to++ = (char)c;
            continue;
        }
        b->length = (size_t)(to - b->bytes);
        buffer_reserve(b, length - i + sizeof "\\u0000");
        to = b->bytes + b->length;
        *to++ = '\\';
        if (c >= ' ' || c == '\n') {
            *to++ = c == '\n' ? 'n' : (char)c;
        } else {
            to += sprintf(to, "u%04x", c);
        }
    }
    *to++ = '"';
    b->length = (size_t)(to - b->bytes);
    JS_FreeCString(e->ctx, text);
    return true;
}

static bool encode_literal(encoder *e, JSValueConst value) {
    size_t length;
    const char *text = JS_ToCStringLen(e->ctx, &length, value);
    if (!text) return false;
    buffer_append(e->out, text, length);
    JS_FreeCString(e->ctx, text);
    return true;
}

static bool encode_array(encoder *e, JSValueConst array, int depth) {
    int64_t length;
    bool ok = JS_GetLength(e->ctx, array, &length) == 0;
    put(e->out, '[');
    for (uint32_t i = 0; ok && i < length; i++) {
        ok = encode_owned(e, JS_GetPropertyUint32(e->ctx, array, i), depth + 1);
        put(e->out, ',');
    }
    close_with(e->out, ']');
    return ok;
}

static bool encode_object(encoder *e, JSValueConst object, int depth) {
    JSPropertyEnum *keys;
    uint32_t count;
    if (JS_GetOwnPropertyNames(e->ctx, &keys, &count, object, JS_GPN_STRING_MASK | JS_GPN_ENUM_ONLY) < 0) return false;
    bool ok = true;
    put(e->out, '{');
    for (uint32_t i = 0; ok && i < count; i++) {
        JSValue value = JS_GetProperty(e->ctx, object, keys[i].atom);
        if (JS_IsUndefined(value)) continue;
        size_t length;
        const char *key = JS_AtomToCStringLen(e->ctx, &length, keys[i].atom);
        ok = encode_text(e, key, length);
        put(e->out, ':');
        ok = encode_owned(e, value, depth + 1) && ok;
        put(e->out, ',');
    }
    close_with(e->out, '}');
    JS_FreePropertyEnum(e->ctx, keys, count);
    return ok;
}

static bool is_plain_object(encoder *e, JSValueConst value) {
    if (JS_GetClassID(value) != e->plain_class) return false;
    JSValue prototype = JS_GetPrototype(e->ctx, value);
    bool plain = JS_IsObject(prototype) && JS_VALUE_GET_PTR(prototype) == JS_VALUE_GET_PTR(e->plain_prototype);
    JS_FreeValue(e->ctx, prototype);
    return plain;
}

static bool encode_value(encoder *e, JSValueConst value, int depth) {
    if (depth > MAX_DEPTH) {
        JS_ThrowTypeError(e->ctx, "a value contains itself, or nests too deeply");
        return false;
    }
    if (JS_IsString(value)) {
        size_t length;
        const char *text = JS_ToCStringLen(e->ctx, &length, value);
        return encode_text(e, text, length);
    }
    if (is_plain_object(e, value)) return encode_object(e, value, depth);
    if (JS_IsArray(value)) return encode_array(e, value, depth);
    double number;
    bool finite = JS_IsNumber(value) && JS_ToFloat64(e->ctx, &number, value) == 0 && isfinite(number);
    if (finite || JS_IsBool(value) || JS_IsNull(value) || JS_IsBigInt(value)) return encode_literal(e, value);
    return encode_owned(e, JS_Call(e->ctx, e->convert, JS_UNDEFINED, 1, &value), depth + 1);
}

bool json_encode(JSContext *ctx, buffer *out, JSValueConst value, JSValueConst convert) {
    JSValue sample = JS_NewObject(ctx), prototype = JS_GetPrototype(ctx, sample);
    bool ok = encode_value(&(encoder){ctx, out, convert, prototype, JS_GetClassID(sample)}, value, 0);
    JS_FreeValue(ctx, prototype);
    JS_FreeValue(ctx, sample);
    return ok;
}
