#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/framing.h"
#include "base/async.h"
#include "target/control/roles.h"

// What the server knows of a method. To add one, write its handler and put it in a MethodTable.
namespace rdmatgt::control {

using api::Json;
class Client;

constexpr int kApiVersion = 1;
// The API's own error codes.
constexpr int kRefused = 1;
constexpr int kForbidden = 2;
constexpr int kConflict = 3;
constexpr int kInvalidConfig = 4;
constexpr int kDiskTimeout = 5;

struct Parameter {
  enum Type : uint8_t { kFlag, kNumber, kSize, kText, kPath, kTexts, kObjects };
  enum Need : uint8_t { kOptional, kRequired };

  std::string name;
  Type type = kText;
  Need need = kOptional;
  uint64_t min = 0;  // For numbers and sizes.
  uint64_t max = INT64_MAX;
  std::vector<Parameter> members;  // Of each object.
};

// Parameters that have been checked against their method's list, so reading them cannot fail.
// Copies are cheap, and any thread may read them.
class Params {
 public:
  static Result<Params> check(Json values, const std::vector<Parameter>& accepted);

  std::optional<bool> flag(const std::string& name) const;
  std::optional<uint64_t> number(const std::string& name) const;   // Also a size.
  std::optional<std::string> text(const std::string& name) const;  // Also a path.
  std::optional<std::vector<std::string>> texts(const std::string& name) const;
  std::vector<Params> objects(const std::string& name) const;

 private:
  explicit Params(std::shared_ptr<const Json> values) : values_(std::move(values)) {}
  template <class T>
  std::optional<T> get(const std::string& name) const;

  std::shared_ptr<const Json> values_;
};

// One request. It lives until its handler has ended.
struct Call {
  Params params;
  Caller caller;
  std::shared_ptr<Client> client;    // Null where the daemon calls itself.
  std::string progress = "working";  // What a client that has to wait is told.
};

using Reply = Async<Result<Json>>;

// The object {key: value}.
Json wrap(const char* key, Json value);

struct Method {
  Role role = Role::kObserve;
  std::vector<Parameter> parameters;
  std::function<Reply(Call&)> handler;
  bool in_bundle = true;  // If an observer can call it with no parameters.
};

using MethodTable = std::map<std::string, Method>;

}  // namespace rdmatgt::control
