const std = @import("std");
const kx = @import("kx.zig");

pub fn main() !void {
    try kx.run(transform);
}

const Case = enum { edit, drop, add, config, warning, @"error" };

fn transform(obj: *kx.Object, config: kx.Value) !void {
    const name = kx.string(obj.value, &.{ "metadata", "name" }) orelse return;
    switch (std.meta.stringToEnum(Case, name) orelse return) {
        .edit => {
            try obj.set(&obj.value, &.{ "metadata", "labels", "example.com/edited" }, .{ .string = "yes" });
            obj.remove(kx.get(obj.value, &.{"data"}).?, "old");
        },
        .drop => obj.drop(),
        .add => try obj.add(.{ .apiVersion = "v1", .kind = "ConfigMap", .metadata = .{ .name = "added" } }),
        .config => try obj.set(&obj.value, &.{ "data", "greeting" }, kx.get(config, &.{"greeting"}).?.*),
        .warning => try obj.report(.warning, "looks odd", "data.key"),
        .@"error" => try obj.report(.@"error", "is wrong", "data.key"),
    }
}
