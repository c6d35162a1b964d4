#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "api/client.h"
#include "cli/value.h"

// A command is data: the parser, the help and the completion are all made from it. To add one, put
//   {.name = "qps", .summary = "...", .examples = {"qps"}, .run = query("qps", show_qps)}
// in one of the lists of commands.h.
namespace rdmatgt::cli {

constexpr int kDone = 0;
constexpr int kFailed = 1;
constexpr int kWrongUsage = 2;

// What a word means, which decides its JSON form and its completion.
enum class Type : uint8_t {
  kText,
  kFlag,  // Takes no word, and gives true.
  kOnOff,
  kNumber,
  kSize,       // In bytes.
  kBandwidth,  // In bytes for each second.
  kDuration,   // In milliseconds.
  kMoment,     // In milliseconds from 1970.
  kFile,       // A path here, as it was typed.
  kPath,       // A path on the daemon's machine, made absolute.
  kVolume,
  kHost,
  kTarget,
};

enum class Count : uint8_t { kOptional, kOne, kAny, kSome };  // The last two give lists.

struct Parameter {
  std::string name;  // "--size" for an option, "NAME" for a word in its place.
  std::string key;   // In the arguments, which are the parameters of the API's method.
  Type type = Type::kText;
  std::string help;
  Count count = Count::kOptional;
  std::vector<std::string> choices;

  bool is_option() const { return name.starts_with('-'); }
  bool is_list() const { return count == Count::kAny || count == Count::kSome; }
};

// The global options, and the daemon that they name.
class Context {
 public:
  // Connects if need be, and shows the progress of long work.
  Result<Json> call(std::string_view method, Json params);
  Result<api::Client*> client();

  api::Address address;
  bool json = false;

 private:
  std::optional<api::Client> client_;
};

// Gives the exit status. An error is printed, and gives kFailed unless it is from wrong_usage().
using Handler = std::function<Result<int>(Context&, Json& arguments)>;

struct Command {
  std::string name;  // One word, or two as in "volume create".
  std::string summary;
  std::vector<Parameter> parameters;
  std::vector<std::string> examples;  // Without "rdmatgt".
  Handler run;
  std::string details;
};

// Commands under one heading of the help.
struct Chapter {
  std::string title;
  std::vector<Command> commands;
};

tl::unexpected<Error> wrong_usage(std::string message);
bool is_wrong_usage(const Error& error);

// Calls the method with the arguments, and prints its result as JSON or through `show`.
Handler query(std::string method, std::function<void(Value)> show);

// The command with --dry-run and --revision, for a method that returns a plan.
Command with_dry_run(Command command);
Handler change(std::string method);

void show_plan(Value plan);

Command alias(std::string name, Command command);

std::vector<Parameter> operator+(std::vector<Parameter> first,
                                 const std::vector<Parameter>& second);

// Makes a path absolute, unless the daemon is on another machine, where it must be so already.
Result<std::string> daemon_path(const Context& context, const std::string& path);

}  // namespace rdmatgt::cli
