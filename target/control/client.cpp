#include "target/control/client.h"

#include <sys/socket.h>

#include <nlohmann/json.hpp>

#include "api/groups.h"
#include "base/text.h"
#include "config/spelling.h"
#include "target/service/config_file.h"

namespace rdmatgt::control {
namespace {

constexpr size_t kObserverLineBytesMax = 64 * kKiB;
constexpr Duration kProgressInterval = std::chrono::milliseconds(500);

int code_of(const Error& error) {
  switch (error.code) {
    case service::kConflict: return kConflict;
    case service::kInvalidConfig: return kInvalidConfig;
    case ETIMEDOUT: return kDiskTimeout;
    default: return kRefused;
  }
}

bool is_request(const Json& message) {
  return message.is_object() && message.value("jsonrpc", Json()) == "2.0" &&
         message.value("method", Json()).is_string() && message.value("id", Json()).is_primitive();
}

std::string no_such_method(const MethodTable& methods, const std::string& name) {
  std::vector<std::string_view> names;
  for (const auto& entry : methods) names.emplace_back(entry.first);
  const std::string shown = printable(name.substr(0, 80));
  const std::string hint = config::suggest(shown, names);
  return fmt::format("there is no method \"{}\"{}{}", shown, hint.empty() ? "" : "; ", hint);
}

}  // namespace

Client::Client(EventLoop& loop, UniqueFd socket, Caller caller, const MethodTable& methods,
               std::function<void(Client&)> on_close)
    : loop_(loop),
      socket_(std::move(socket)),
      caller_(std::move(caller)),
      methods_(methods),
      on_close_(std::move(on_close)),
      advance_(loop, [this] { advance(); }),
      reader_(caller_.role == Role::kAdminister ? api::kMessageBytesMax : kObserverLineBytesMax) {
  watch_.emplace(loop, socket_.get(), EPOLLIN, [this](uint32_t events) { on_ready(events); });
}

void Client::close() {
  if (!is_open()) return;
  const auto self = shared_from_this();
  flush();
  watch_.reset();
  socket_.reset();
  on_room = nullptr;
  on_close_(*this);
}

void Client::on_ready(uint32_t events) {
  if ((events & EPOLLIN) != 0) {
    receive();
  } else if ((events & (EPOLLHUP | EPOLLERR)) != 0) {
    broken_ = true;
  }
  advance_.schedule();
}

void Client::receive() {
  std::array<char, 64 * kKiB> chunk;
  const ssize_t got = ::recv(socket_.get(), chunk.data(), chunk.size(), 0);
  if (got < 0 && (errno == EAGAIN || errno == EINTR)) return;
  input_ended_ = got <= 0;
  reader_.feed(input_ended_ ? "\n" : std::string_view(chunk.data(), got));
  has_lines_ = true;
}

void Client::advance() {
  if (!is_open()) return;
  take_requests();
  flush();
  if (has_room() && dropped_ > 0) notify("lagged", {{"dropped", std::exchange(dropped_, 0)}});
  if (has_room() && on_room) on_room();
  const bool no_more = refusing_ || (input_ended_ && !has_lines_);
  if (broken_ || (no_more && calls_ == 0 && unsent_.empty())) return close();
  const bool reads = takes_requests() && !has_lines_ && !input_ended_;
  watch_->set_events((reads ? EPOLLIN : 0U) | (unsent_.empty() ? 0U : EPOLLOUT));
  if (has_lines_ && takes_requests()) advance_.schedule();
}

// One for each pass of the loop, so that other clients have their turn.
void Client::take_requests() {
  if (!has_lines_ || !takes_requests()) return;
  const auto line = reader_.next();
  if (!line) {
    refusing_ = true;
    send(api::make_error(nullptr, api::kParseError, line.error().message));
  } else if (*line) {
    take_request(**line);
  } else {
    has_lines_ = false;
  }
}

void Client::take_request(std::string_view line) {
  auto message = api::decode(line);
  if (!message) return send(api::make_error(nullptr, api::kParseError, message.error().message));
  if (!is_request(*message)) {
    return send(api::make_error(nullptr, api::kInvalidRequest,
                                R"(a request is an object with "jsonrpc":"2.0" and a "method")"));
  }
  std::optional<Json> id;
  if (message->contains("id")) id.emplace(message->at("id"));
  const auto refuse = [&](int code, std::string_view text) {
    if (id) send(api::make_error(*id, code, text));
  };
  const std::string name = message->at("method");
  const auto method = methods_.find(name);
  if (method == methods_.end()) return refuse(api::kMethodNotFound, no_such_method(methods_, name));
  if (caller_.role < method->second.role) {
    return refuse(kForbidden, fmt::format("{} may only observe; {} needs root or the daemon's "
                                          "admin_group: with the default group, {}",
                                          caller_.user, name, api::how_to_join(caller_.user)));
  }
  auto params = Params::check(std::move((*message)["params"]), method->second.parameters);
  if (!params) return refuse(api::kInvalidParams, params.error().message);
  run(shared_from_this(), method->second, std::move(*params), std::move(id)).detach();
}

Async<> Client::run(std::shared_ptr<Client> self, const Method& method, Params params,
                    std::optional<Json> id) {
  Call call{std::move(params), caller_, std::move(self)};
  const Instant start = loop_.now();
  Timer progress(loop_, [&] {
    notify("progress", {{"id", *id},
                        {"message", call.progress},
                        {"elapsed_ms", (loop_.now() - start) / std::chrono::milliseconds(1)}});
    progress.arm(kProgressInterval);
  });
  if (id) progress.arm(kProgressInterval);
  ++calls_;
  Result<Json> result = co_await method.handler(call);
  --calls_;
  advance_.schedule();
  if (!id) co_return;
  send(result ? api::make_result(*id, std::move(*result))
              : api::make_error(*id, code_of(result.error()), result.error().message));
}

void Client::notify(std::string_view method, Json params) {
  if (!has_room()) {
    ++dropped_;
    return;
  }
  send(api::make_notification(method, std::move(params)));
}

void Client::send(const Json& message) {
  if (!is_open()) return;
  unsent_ += api::encode(message);
  advance_.schedule();
}

void Client::flush() {
  while (sent_bytes_ < unsent_.size()) {
    const ssize_t sent = ::send(socket_.get(), unsent_.data() + sent_bytes_,
                                unsent_.size() - sent_bytes_, MSG_NOSIGNAL);
    if (sent < 0) {
      broken_ |= errno != EAGAIN && errno != EINTR;
      break;
    }
    sent_bytes_ += sent;
  }
  if (2 * sent_bytes_ >= unsent_.size()) unsent_ = unsent_.substr(std::exchange(sent_bytes_, 0));
}

}  // namespace rdmatgt::control
