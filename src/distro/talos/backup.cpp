#include "distro/talos/backup.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/files.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "machine/vm/image.hpp"
#include "node/cluster/etcd.hpp"
#include "workspace/state_access.hpp"

namespace slipway::talos {
namespace {

constexpr int backup_format = 1;
constexpr const char* backup_document = "backup";
constexpr const char* backup_suffix = ".backup";
/// etcd's largest advised database, in base64.
constexpr std::size_t largest_backup = std::size_t{12} << 30;

struct SealedBackup {
  std::string bytes;
  std::string place;
};

bool looks_sealed(const std::string& bytes) { return bytes.starts_with("slipway-state "); }

/// Asked of any other node, a snapshot could take all of its long timeout to fail.
bool runs_etcd(node::LiveCluster& cluster, const node::Peer& peer) {
  try {
    return std::ranges::any_of(cluster.talos(peer.address).services(), [](const Service& service) {
      return service.id == "etcd" && service.state == "Running";
    });
  } catch (const RpcError&) {
    return false;
  }
}

/// A healthy member's if there is one. Without quorum, a survivor's is still worth having.
Secret take_snapshot(node::LiveCluster& cluster, std::vector<std::string>& warnings) {
  std::vector<node::Peer> sources;
  try {
    const node::EtcdView view = cluster.etcd().observe(cluster);
    for (const node::Member& member : view.members) {
      if (member.is_healthy()) sources.push_back({member.name, member.address});
    }
    if (const auto problem = view.problem_besides(nullptr)) warnings.push_back(*problem);
  } catch (const Error& error) {
    for (const node::Peer& peer : cluster.control_planes()) {
      if (runs_etcd(cluster, peer)) sources.push_back(peer);
    }
    warnings.push_back(fmt::format("the snapshot may lack the last writes: {}", error.what()));
  }
  std::string failure = "no member is healthy";
  for (const node::Peer& source : sources) {
    try {
      return cluster.talos(source.address).etcd_snapshot();
    } catch (const RpcError& error) {
      failure = error.what();
    }
  }
  throw Error(fmt::format("no control plane of {} gives a snapshot: {}", cluster.name(), failure),
              "see `slipway status`");
}

/// A folder, or a prefix in a bucket.
class BackupFolder {
 public:
  explicit BackupFolder(std::string path, std::unique_ptr<s3::Bucket> bucket = {})
      : path_(std::move(path)), bucket_(std::move(bucket)) {}

  [[nodiscard]] std::string location(const std::string& name = {}) const {
    return bucket_ ? bucket_->location(path_ + name) : path_ + name;
  }
  /// The names hold the time, so they sort by it.
  [[nodiscard]] std::vector<std::string> list() const {
    std::vector<std::string> names = bucket_ ? std::vector<std::string>() : list_directory(path_);
    for (const s3::Entry& entry : bucket_ ? bucket_->list(path_) : std::vector<s3::Entry>())
      names.push_back(entry.key.substr(path_.size()));
    std::erase_if(names, [](const std::string& name) { return !name.ends_with(backup_suffix); });
    return names;
  }
  [[nodiscard]] std::optional<std::string> read(const std::string& name) const {
    if (!bucket_) return read_file_if_present(location(name), largest_backup);
    auto object = bucket_->get_large(path_ + name);
    return object ? std::optional(std::move(object->body)) : std::nullopt;
  }
  /// Reads it back, and returns its location.
  [[nodiscard]] std::string write(const std::string& name, const std::string& bytes) const {
    if (bucket_) {
      bucket_->put(path_ + name, bytes);
    } else {
      write_file(location(name), bytes, FileAccess::owner_only);
    }
    if (read(name) != bytes)
      throw Error(location(name) + " does not hold what was written", "check that store");
    return location(name);
  }
  void remove(const std::string& name) const {
    if (bucket_) return bucket_->remove(path_ + name);
    remove_path(location(name));
  }

 private:
  /// Empty, or with a final slash.
  std::string path_;
  std::unique_ptr<s3::Bucket> bucket_;
};

/// In `backups`, else beside state that is in a bucket, since a pipeline's own disk does not last.
std::optional<BackupFolder> folder_in_bucket(Workspace& workspace, const std::string& cluster) {
  const fleet::Fleet& fleet = workspace.fleet();
  const auto& location = fleet.backups ? fleet.backups : fleet.state.location;
  if (!location) return std::nullopt;
  return BackupFolder(location->prefix + (fleet.backups ? "" : "backups/") + cluster + "/",
                      workspace.secrets().bucket(*location));
}

/// With a final slash.
std::string local_backups(const Workspace& workspace) {
  const fleet::Fleet& fleet = workspace.fleet();
  const std::string folder =
      workspace::under_config_folder(workspace, "backups/" + fleet.name + "/");
  return folder.empty() ? fleet.state.dir.resolved + "/backups/" : folder;
}

std::string suffix_before(std::string_view step) {
  return fmt::format(".before-{}{}", step, backup_suffix);
}

std::string backup_name(const std::string& cluster, Time taken, const std::string& suffix) {
  return fmt::format("{}-{}{}", cluster, replace_all(format_time(taken), ":", ""), suffix);
}

SealedBackup fetch_backup(Workspace& workspace, const std::string& cluster,
                          const std::string& source) {
  if (auto bytes = read_file_if_present(source, largest_backup)) return {std::move(*bytes), source};
  const auto folder = folder_in_bucket(workspace, cluster);
  // Without `backups`, the latest one may be in any file.
  if (!folder || (source == "latest" && !workspace.fleet().backups)) {
    throw Error(
        ErrorKind::bad_input, fmt::format("there is no file {}", printable(source)),
        "name a backup's file, or set `backups` in the fleet file to read one from S3. Those "
        "that slipway took by itself are in " +
            (folder ? folder->location() : local_backups(workspace)));
  }
  const std::vector<std::string> names = folder->list();
  std::string latest;
  for (const std::string& name : names) {
    // A restore that is run again must not bring back what the first run replaced.
    if (!name.ends_with(suffix_before(restore_step))) latest = name;
  }
  const std::string name = source == "latest" ? latest : source.substr(source.rfind('/') + 1);
  if (auto bytes = is_one_of(name, names) ? folder->read(name) : std::nullopt)
    return {std::move(*bytes), folder->location(name)};
  throw Error(
      ErrorKind::bad_input,
      fmt::format("{} is neither a file nor a backup in {}", printable(source), folder->location()),
      latest.empty() ? "that place has no backups"
                     : "the latest one there is " + printable(latest));
}

std::string seal(Workspace& workspace, const Backup& backup) {
  const Value head = Value::map({{"format", backup_format},
                                 {"fleet", workspace.fleet().name},
                                 {"cluster", backup.cluster},
                                 {"taken", format_time(backup.taken)},
                                 {"state", backup.state},
                                 {"images", backup.images}});
  return workspace.repository().cipher().seal(backup_document,
                                              to_json(head) + "\n" + backup.snapshot.reveal());
}

std::string unseal(Workspace& workspace, const SealedBackup& sealed) {
  if (!looks_sealed(sealed.bytes)) {
    throw Error(ErrorKind::bad_input, sealed.place + " is not a backup",
                "name a file that `slipway backup` wrote");
  }
  Environment environment = workspace.environment();
  if (const std::string& key = environment["SLIPWAY_BACKUP_KEY"]; !key.empty()) {
    return state::Cipher(Secret(key), "SLIPWAY_BACKUP_KEY")
        .open(backup_document, sealed.bytes, sealed.place);
  }
  // With no state, asking for the key would make a new one.
  if (workspace::uses_key_file(workspace) && !path_exists(workspace::key_file_path(workspace))) {
    throw Error(fmt::format("{} needs the state's key, but SLIPWAY_STATE_KEY is not set and {} "
                            "does not exist",
                            sealed.place, workspace::key_file_path(workspace)),
                "put the saved key in either place");
  }
  return workspace.repository().cipher().open(backup_document, sealed.bytes, sealed.place);
}

}  // namespace

Backup take_backup(Workspace& workspace, const std::string& cluster,
                   std::vector<std::string>& warnings) {
  node::LiveCluster& source = workspace.cluster(cluster);
  Backup backup{cluster, workspace.outside().clock.now(), source.state().whole()};
  if (!source.state().is_initialised() || source.state().read().is_restoring) {
    throw Error(fmt::format("cluster {} has no etcd to back up yet", cluster),
                "let its `slipway apply` or `slipway restore` finish first");
  }
  const Value shared = workspace.repository().read(state::shared_document).data;
  for (const std::string& key : vm::images_used_by(shared, cluster)) {
    backup.images.set(key, shared["images"][key]);
  }
  backup.snapshot = take_snapshot(source, warnings);
  return backup;
}

std::string store_backup(Workspace& workspace, const Backup& backup, const std::string& file) {
  const fleet::Fleet& fleet = workspace.fleet();
  const std::string name = backup_name(backup.cluster, backup.taken, backup_suffix);
  if (file.empty() && fleet.backups)
    return folder_in_bucket(workspace, backup.cluster)->write(name, seal(workspace, backup));
  const std::string path = file.empty() ? join_path(fleet.directory, name) : file;
  const std::string before = read_file_if_present(path, largest_backup).value_or("");
  if (!before.empty() && !contains(before.substr(0, 64), R"({"name":"backup")"))
    throw Error(ErrorKind::bad_input, path + " exists, and is not a backup", "choose another file");
  return BackupFolder("").write(path, seal(workspace, backup));
}

std::string store_automatic_backup(Workspace& workspace, const Backup& backup,
                                   std::string_view step, const std::optional<Time>& spared) {
  constexpr std::size_t kept = 3;
  auto folder = folder_in_bucket(workspace, backup.cluster);
  // Another fleet on this machine may have the same names.
  if (!folder)
    folder.emplace(fmt::format("{}{}.{}/", local_backups(workspace), backup.cluster,
                               node::ClusterRecord::from_value(backup.state).id));
  const std::string suffix = suffix_before(step);
  const std::string own = backup_name(backup.cluster, backup.taken, suffix);
  std::string place = folder->write(own, seal(workspace, backup));
  try {
    std::vector<std::string> earlier = folder->list();
    std::erase_if(earlier,
                  [&](const std::string& name) { return name == own || !name.ends_with(suffix); });
    for (std::size_t index = 0; index + kept <= earlier.size(); ++index) {
      if (!spared || earlier[index] != backup_name(backup.cluster, *spared, suffix))
        folder->remove(earlier[index]);
    }
  } catch (const Error& error) {
    // A bucket for backups may rightly let no one delete.
    workspace.runtime().notify(fmt::format("Older backups are not pruned: {}", error.what()));
  }
  return place;
}

Backup load_backup(Workspace& workspace, const std::string& cluster, const std::string& source) {
  const SealedBackup sealed = fetch_backup(workspace, cluster, source);
  std::string plain = unseal(workspace, sealed);
  const std::size_t end = plain.find('\n');
  const Value head = parse_json(std::string_view(plain).substr(0, end));
  if (head["format"].to_int() != backup_format) {
    throw Error(fmt::format("{} has a newer format than this slipway reads", sealed.place),
                "use the slipway that wrote it");
  }
  if (head["fleet"].text() != workspace.fleet().name || head["cluster"].text() != cluster) {
    throw Error(ErrorKind::bad_input,
                fmt::format("{} is a backup of cluster {} in the fleet {}", sealed.place,
                            head["cluster"].text(), head["fleet"].text()),
                "a backup restores only the cluster that it was taken of");
  }
  plain.erase(0, end + 1);
  return {cluster, parse_time(head["taken"].text()).value(), head["state"], head["images"],
          Secret(std::move(plain))};
}

}  // namespace slipway::talos
