#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "json.h"

enum { MAX_DEPTH = 1000 };

static const double MAX_SAFE_INTEGER = 9007199254740991.0;

typedef struct {
    JSContext *ctx;
    const char *at;
} decoder;

static JSValue decode_value(decoder *d, int depth);

// next steps over spaces and separators, and returns the byte that follows.
static char next(decoder *d) {
    const char *at = d->at;
    while (*at == ',' || *at == ':' || (*at != 0 && (unsigned char)*at <= ' ')) at++;
    d->at = at;
    return *at;
}

// skip_string moves past the closing quote, and reports whether the string has escapes.
static bool skip_string(decoder *d) {
    bool escaped = false;
    const char *at = d->at + 1;
    for (; *at != '"'; at++) {
        if (*at == '\\') {
            escaped = true;
            at++;
        }
    }
    d->at = at + 1;
    return escaped;
}

static JSValue unescape(JSContext *ctx, const char *quoted, size_t length) {
    char *copy = strndup(quoted, length);
    if (!copy) abort();
    JSValue text = JS_ParseJSON(ctx, copy, length, "json");
    free(copy);
    return text;
}

static JSValue decode_string(decoder *d) {
    const char *start = d->at;
    if (skip_string(d)) return unescape(d->ctx, start, (size_t)(d->at - start));
    return JS_NewStringLen(d->ctx, start + 1, (size_t)(d->at - start) - 2);
}

static JSAtom decode_key(decoder *d) {
    const char *start = d->at;
    if (!skip_string(d)) return JS_NewAtomLen(d->ctx, start + 1, (size_t)(d->at - start) - 2);
    JSValue text = unescape(d->ctx, start, (size_t)(d->at - start));
    JSAtom key = JS_ValueToAtom(d->ctx, text);
    JS_FreeValue(d->ctx, text);
    return key;
}

static JSValue big_integer(JSContext *ctx, const char *digits, size_t length) {
    JSValue global = JS_GetGlobalObject(ctx), text = JS_NewStringLen(ctx, digits, length);
    JSValue integer = JS_GetPropertyStr(ctx, global, "BigInt");
    JSValue value = JS_Call(ctx, integer, JS_UNDEFINED, 1, &text);
    JS_FreeValue(ctx, integer);
    JS_FreeValue(ctx, text);
    JS_FreeValue(ctx, global);
    return value;
}

static JSValue decode_number(decoder *d) {
    const char *start = d->at, *at = start + (*start == '-');
    uint32_t small = 0;
    for (; *at >= '0' && *at <= '9'; at++) small = small * 10 + (uint32_t)(*at - '0');
    bool whole = *at != '.' && *at != 'e' && *at != 'E';
    if (whole && at - start <= 9) {
        d->at = at;
        return JS_NewInt32(d->ctx, *start == '-' ? -(int32_t)small : (int32_t)small);
    }
    char *end;
    double number = strtod(start, &end);
    d->at = end;
    if (whole && fabs(number) > MAX_SAFE_INTEGER) return big_integer(d->ctx, start, (size_t)(end - start));
    return JS_NewNumber(d->ctx, number);
}

static JSValue decode_object(decoder *d, int depth) {
    JSValue object = JS_NewObject(d->ctx);
    for (d->at++; next(d) != '}';) {
        JSAtom key = decode_key(d);
        JSValue value = decode_value(d, depth + 1);
        bool failed = JS_IsException(value) || JS_DefinePropertyValue(d->ctx, object, key, value, JS_PROP_C_W_E) < 0;
        JS_FreeAtom(d->ctx, key);
        if (failed) {
            JS_FreeValue(d->ctx, object);
            return JS_EXCEPTION;
        }
    }
    d->at++;
    return object;
}

static JSValue decode_array(decoder *d, int depth) {
    JSValue array = JS_NewArray(d->ctx);
    d->at++;
    for (uint32_t i = 0; next(d) != ']'; i++) {
        JSValue value = decode_value(d, depth + 1);
        if (JS_IsException(value) || JS_DefinePropertyValueUint32(d->ctx, array, i, value, JS_PROP_C_W_E) < 0) {
            JS_FreeValue(d->ctx, array);
            return JS_EXCEPTION;
        }
    }
    d->at++;
    return array;
}

static JSValue decode_value(decoder *d, int depth) {
    if (depth > MAX_DEPTH) return JS_ThrowRangeError(d->ctx, "a value nests too deeply");
    switch (next(d)) {
    case '{':
        return decode_object(d, depth);
    case '[':
        return decode_array(d, depth);
    case '"':
        return decode_string(d);
    case 't':
        d->at += strlen("true");
        return JS_TRUE;
    case 'f':
        d->at += strlen("false");
        return JS_FALSE;
    case 'n':
        d->at += strlen("null");
        return JS_NULL;
    default:
        return decode_number(d);
    }
}

JSValue json_decode(JSContext *ctx, const char *text) { return decode_value(&(decoder){ctx, text}, 0); }
