// JSON in and out. QuickJS has its own, which rounds integers beyond 2^53 and takes several times as long.
#include <stddef.h>

#include "quickjs.h"

typedef struct {
    char *bytes;
    size_t length, capacity;
} buffer;

// buffer_reserve makes room for that many more bytes.
void buffer_reserve(buffer *b, size_t more);
void buffer_append(buffer *b, const char *bytes, size_t length);

// json_decode reads valid JSON that ends in a zero byte. An integer that a number cannot hold becomes a BigInt.
JSValue json_decode(JSContext *ctx, const char *text);

// json_encode appends a value, or throws and returns false. It calls convert for whatever is not plain data, to get
// a stand-in or an exception.
bool json_encode(JSContext *ctx, buffer *out, JSValueConst value, JSValueConst convert);
