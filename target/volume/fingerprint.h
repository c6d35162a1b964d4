#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>

// What the kernel knows of a store. These calls may block.
namespace rdmatgt::volume {

// Stored with each volume: a change to what this returns needs a migration.
std::string fingerprint_of(int fd, const struct statx& status);

// A file of a block device's queue folder in sysfs, such as "rotational".
std::optional<std::string> queue_attribute(const struct statx& device, const std::string& name);

// The loop device that the file is attached to, if any.
std::optional<std::string> loop_device_on(const struct statx& file);

}  // namespace rdmatgt::volume
