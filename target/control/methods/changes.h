#pragma once

#include "target/control/methods/methods.h"

// What the methods that change something have in common.
namespace rdmatgt::control {

// It gets a change with the caller's `dry_run` and `revision`, and may put keys into `extra`.
using Changer = Async<Result<service::Plan>> (*)(Parts&, Call&, service::Change change,
                                                 Json& extra);

// The method needs the administer role, returns its plan, and logs who changed what.
void add_change(Parts& parts, const std::string& name, Changer changer,
                std::initializer_list<std::vector<Parameter>> parameters);

// For a change that is an edit of the configuration and no more. `edit` runs on another thread.
using Edit = Result<> (*)(config::Config&, const Params&);

template <Edit TheEdit>
Async<Result<service::Plan>> by_editing(Parts& parts, Call& call, service::Change change, Json&) {
  change.make = service::Change::from_edit(
      [params = call.params](config::Config& config) { return TheEdit(config, params); });
  return parts.service.change(std::move(change));
}

inline Parameter required(std::string name, Parameter::Type type = Parameter::kText) {
  return {std::move(name), type, Parameter::kRequired};
}

// Sets `field` if the value was given.
template <class Field, class Value>
void assign(Field& field, const std::optional<Value>& value) {
  if (value) field = static_cast<Field>(*value);
}

}  // namespace rdmatgt::control
