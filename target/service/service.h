#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "target/service/config_file.h"
#include "target/service/gateways.h"
#include "target/service/plan.h"
#include "target/service/portals.h"
#include "target/service/volumes.h"

namespace rdmatgt::service {

// A change of what runs.
struct Change {
  // Gives the next configuration; it runs off the control thread. Left out: the same again.
  std::function<Result<config::Document>(const config::Document& running)> make;
  Volumes::Survey survey;
  std::set<std::string> to_be_made;  // Volumes whose stores a dry run cannot find yet.
  // Sees the volumes as they would be, and may refuse or add to the plan.
  std::function<Result<>(const ServedVolumes&, Plan&)> review;
  enum class File : uint8_t { kWrite, kOverwrite, kLeave };
  File file = File::kWrite;             // kWrite refuses a file that holds edits made by hand.
  std::optional<std::string> revision;  // Refuse unless this is the one that runs.
  bool dry_run = false;

  // Each gives a value for `make`.
  using Make = decltype(make);
  static Make from_edit(std::function<Result<>(config::Config&)> edit);
  static Make from_text(std::string text, std::optional<std::string> origin);
  static Make from_own_file();
};

// The running target: one configuration, with the threads, volumes and portals that serve it.
// It belongs to the control thread. Start-up is the first change.
class Service {
 public:
  // For what else follows the configuration. It may refuse, and returns the step that commits.
  using Follower = std::function<Result<std::function<void()>>(const config::Config&)>;

  static Result<std::unique_ptr<Service>> create(EventLoop& loop, const config::Daemon& settings,
                                                 state::Directory directory, EventSink& events);
  void add_follower(Follower follower) { followers_.push_back(std::move(follower)); }
  Async<Result<>> start(config::Document document);
  // Closes the portals and the sessions, and flushes every volume. Fails if a flush does.
  Async<Result<>> shutdown();

  // All of it or none. Changes take turns.
  Async<Result<Plan>> change(Change change);
  Async<Result<Plan>> roll_back(Change change);
  // Looks at the stores again. It also happens by itself.
  Async<> refresh(Volumes::Survey::Scope scope);
  // Holds off changes and refreshes.
  Async<Turns::Turn> take_turn() { return turns_.take(); }
  // For the holder of the turn.
  Async<Result<Plan>> change_in_turn(Change change);

  const config::Document& document() const { return *document_; }
  const config::Config& config() const { return document_->config; }
  const std::shared_ptr<const access::Exports>& exports() const { return exports_; }
  const ServedVolumes& volumes() const { return volumes_.served(); }
  Result<const ServedVolume*> find_volume(const std::string& name) const;
  Volumes& stores() { return volumes_; }
  std::vector<PortalStatus> portals() const { return portals_.status(); }
  bool can_roll_back() const { return history_.previous().has_value(); }
  // Whether the file differed from what runs, at the last look.
  bool file_differs() const { return file_differs_; }
  Async<> look_at_file();
  // Why the state directory could not be written, until it can again.
  const std::string& state_problem() const { return state_problem_; }

  EventLoop& loop() { return loop_; }
  IoThreads& threads() { return *threads_; }
  const state::Directory& directory() const { return directory_; }
  Errands& errands() { return errands_; }

 private:
  struct Draft;
  using SharedDocument = std::shared_ptr<const config::Document>;

  Service(EventLoop& loop, state::Directory directory, state::Identities identities,
          History history, std::unique_ptr<IoThreads> threads, EventSink& events);
  Async<Result<SharedDocument>> make_document(const Change& change);
  Async<Result<>> draft_volumes(Draft& draft, Volumes::Survey survey);
  Result<> draft_exports(Draft& draft) const;
  Result<> draft_listeners(Draft& draft);
  Async<Result<>> store(const Draft& draft, Change::File file);
  Async<> commit(Draft& draft);
  Async<> refresh_in_turn(Volumes::Survey::Scope scope);
  Async<> await_volumes(VolumeState state, Duration patience);
  Async<> patrol();
  Async<> retire(std::vector<std::shared_ptr<volume::Volume>> volumes);
  void note_state_write(const Result<>& outcome);

  EventLoop& loop_;
  EventSink& events_;
  state::Directory directory_;
  state::Identities identities_;
  History history_;
  Errands errands_;
  Turns turns_;
  Volumes volumes_;
  std::unique_ptr<IoThreads> threads_;
  Gateways gateways_;
  Portals portals_;
  std::vector<Follower> followers_;
  SharedDocument document_;
  std::shared_ptr<const access::Exports> exports_;
  Timer patrol_timer_;
  Duration retry_after_{};
  Instant last_full_survey_;
  std::shared_ptr<Errand> file_look_;
  std::string state_problem_;
  bool file_differs_ = false;
  bool stopping_ = false;
};

}  // namespace rdmatgt::service
