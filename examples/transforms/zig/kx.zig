//! A small helper for kx transforms in Zig 0.15, over std.json.

const std = @import("std");

pub const Value = std.json.Value;

/// Never called. Its export tells kx to speak the each protocol.
export fn kx_each_v1() void {}

const Result = struct {
    severity: Severity,
    message: []const u8,
    field: ?struct { path: []const u8 },
};

pub const Severity = enum { warning, @"error" };

/// The object in hand. What is allocated from `arena` lives until its reply is written.
pub const Object = struct {
    arena: std.mem.Allocator,
    value: Value,
    changed: bool = false,
    dropped: bool = false,
    added: std.ArrayList(Value) = .empty,
    results: std.ArrayList(Result) = .empty,

    /// Sets the field that `keys` lead to from `root`, a part of this object, creating maps on the way.
    pub fn set(self: *Object, root: *Value, keys: []const []const u8, value: Value) !void {
        var at = root;
        for (keys) |key| {
            if (at.* == .null) at.* = .{ .object = .init(self.arena) };
            if (at.* != .object) return error.NotAMap;
            at = (try at.object.getOrPutValue(key, .null)).value_ptr;
        }
        at.* = value;
        self.changed = true;
    }

    /// Removes a key from `map`, a part of this object.
    pub fn remove(self: *Object, map: *Value, key: []const u8) void {
        if (map.* == .object and map.object.orderedRemove(key)) self.changed = true;
    }

    pub fn drop(self: *Object) void {
        self.dropped = true;
    }

    /// Puts another object in the output, after this one: anything that std.json can write.
    pub fn add(self: *Object, object: anytype) !void {
        const json = try std.json.Stringify.valueAlloc(self.arena, object, .{});
        try self.added.append(self.arena, try parse(self.arena, json));
    }

    /// Reports on a field, or on the whole object. An error fails the run.
    pub fn report(self: *Object, severity: Severity, message: []const u8, path: ?[]const u8) !void {
        try self.results.append(self.arena, .{
            .severity = severity,
            .message = message,
            .field = if (path) |field| .{ .path = field } else null,
        });
    }

    fn reply(self: *Object, out: *std.Io.Writer) !void {
        const replaced = self.changed or self.dropped or self.added.items.len > 0;
        if (!self.dropped) try self.added.insert(self.arena, 0, self.value);
        try std.json.Stringify.value(.{
            .objects = if (replaced) self.added.items else null,
            .results = if (self.results.items.len > 0) self.results.items else null,
        }, .{ .emit_null_optional_fields = false }, out);
        try out.writeByte('\n');
    }
};

/// The field that `keys` lead to, if there is one.
pub fn get(root: Value, keys: []const []const u8) ?*Value {
    var parent = root;
    var found: ?*Value = null;
    for (keys) |key| {
        if (parent != .object) return null;
        found = parent.object.getPtr(key) orelse return null;
        parent = found.?.*;
    }
    return found;
}

/// The string that `keys` lead to, if there is one.
pub fn string(root: Value, keys: []const []const u8) ?[]const u8 {
    const found = get(root, keys) orelse return null;
    return if (found.* == .string) found.string else null;
}

/// Answers kx, calling `transform` for each object with the step's `with`. Keep no state between calls.
pub fn run(comptime transform: fn (*Object, Value) anyerror!void) !void {
    var in_buffer: [64 * 1024]u8 = undefined;
    var out_buffer: [64 * 1024]u8 = undefined;
    var in = std.fs.File.stdin().readerStreaming(&in_buffer);
    var out = std.fs.File.stdout().writerStreaming(&out_buffer);
    const header = try readValue(std.heap.wasm_allocator, &in.interface) orelse return error.NoHeader;
    const config = get(header, &.{"config"}) orelse return error.NoHeader;

    var arena = std.heap.ArenaAllocator.init(std.heap.wasm_allocator);
    while (try readValue(arena.allocator(), &in.interface)) |value| {
        var obj = Object{ .arena = arena.allocator(), .value = value };
        try transform(&obj, config.*);
        try obj.reply(&out.interface);
        _ = arena.reset(.retain_capacity);
    }
    try out.interface.flush();
}

fn readValue(allocator: std.mem.Allocator, in: *std.Io.Reader) !?Value {
    var line = std.Io.Writer.Allocating.init(allocator);
    if (try in.streamDelimiterEnding(&line.writer, '\n') == 0) return null;
    _ = try in.takeByte();
    return try parse(allocator, line.written());
}

/// Numbers stay text, so that none loses a digit.
fn parse(allocator: std.mem.Allocator, json: []const u8) !Value {
    return std.json.parseFromSliceLeaky(Value, allocator, json, .{ .parse_numbers = false });
}
