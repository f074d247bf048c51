//! This transform labels every object, and pulls the Docker Hub images of a pod template from a mirror.

const std = @import("std");
const kx = @import("kx.zig");

pub fn main() !void {
    try kx.run(transform);
}

fn transform(obj: *kx.Object, config: kx.Value) !void {
    const team = kx.string(config, &.{"team"}) orelse "platform";
    const registry = kx.string(config, &.{"registry"}) orelse "registry.example.com";
    try obj.set(&obj.value, &.{ "metadata", "labels", "team" }, .{ .string = team });

    for ([_][]const u8{ "initContainers", "containers" }) |sort| {
        const containers = kx.get(obj.value, &.{ "spec", "template", "spec", sort }) orelse continue;
        if (containers.* != .array) continue;
        for (containers.array.items) |*container| {
            const image = kx.string(container.*, &.{"image"}) orelse continue;
            if (!std.mem.startsWith(u8, image, "docker.io/")) continue;
            const mirrored = try std.mem.concat(obj.arena, u8, &.{ registry, image["docker.io".len..] });
            try obj.set(container, &.{"image"}, .{ .string = mirrored });
        }
    }
}
