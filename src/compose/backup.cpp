#include "compose/backup.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/files.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "compose/state_access.hpp"
#include "resources/node/etcd.hpp"
#include "resources/vm/image.hpp"

namespace slipway::compose {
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

/// A healthy member's if there is one. Without quorum, a survivor's is still worth having.
Secret take_snapshot(node::Cluster& cluster, std::vector<std::string>& warnings) {
  std::vector<node::Peer> sources;
  try {
    const node::EtcdView view = node::EtcdView::observe(cluster);
    for (const node::Member& member : view.members) {
      if (member.is_healthy()) sources.push_back({member.name, member.address});
    }
    if (const auto problem = view.problem_besides(nullptr)) warnings.push_back(*problem);
  } catch (const Error& error) {
    sources = cluster.control_planes();
    warnings.push_back(fmt::format("the snapshot may lack the last writes: {}", error.what()));
  }
  std::string failure = "no member is healthy";
  for (const node::Peer& source : sources) {
    try {
      return cluster.talos(source.address).etcd_snapshot();
    } catch (const talos::RpcError& error) {
      failure = error.what();
    }
  }
  throw Error(fmt::format("no control plane of {} gives a snapshot: {}", cluster.name(), failure),
              "see `slipway status`");
}

std::string folder_in(const fleet::Location& location, const std::string& cluster) {
  return location.prefix + cluster + "/";
}

SealedBackup fetch_backup(Workspace& workspace, const std::string& cluster,
                          const std::string& source) {
  if (auto bytes = read_file_if_present(source, largest_backup)) return {std::move(*bytes), source};
  const auto& location = workspace.fleet().backups;
  if (!location) {
    throw Error(ErrorKind::bad_input, fmt::format("there is no file {}", printable(source)),
                "name a backup's file, or set `backups` in the fleet file to read one from S3");
  }
  const auto bucket = workspace.secrets().bucket(*location);
  const std::string folder = folder_in(*location, cluster);
  std::vector<std::string> names;
  for (const s3::Entry& entry : bucket->list(folder)) {
    if (entry.key.ends_with(backup_suffix)) names.push_back(entry.key.substr(folder.size()));
  }
  // The names hold the time, so they sort by it.
  const std::string name =
      source == "latest" && !names.empty() ? names.back() : source.substr(source.rfind('/') + 1);
  auto object = is_one_of(name, names) ? bucket->get_large(folder + name) : std::nullopt;
  if (object) return {std::move(object->body), bucket->location(folder + name)};
  throw Error(ErrorKind::bad_input,
              fmt::format("{} is neither a file nor a backup in {}", printable(source),
                          bucket->location(folder)),
              names.empty() ? "that place has no backups"
                            : "the latest one there is " + printable(names.back()));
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
  if (uses_key_file(workspace) && !path_exists(key_file_path(workspace))) {
    throw Error(fmt::format("{} needs the state's key, but SLIPWAY_STATE_KEY is not set and {} "
                            "does not exist",
                            sealed.place, key_file_path(workspace)),
                "put the saved key in either place");
  }
  return workspace.repository().cipher().open(backup_document, sealed.bytes, sealed.place);
}

}  // namespace

Backup take_backup(Workspace& workspace, const std::string& cluster,
                   std::vector<std::string>& warnings) {
  node::Cluster& source = workspace.cluster(cluster);
  Backup backup{cluster, workspace.outside().clock.now(), source.state().get({})};
  if (!source.state().is_initialised() || backup.state.contains("restoring")) {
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
  const Value head = Value::map({{"format", backup_format},
                                 {"fleet", fleet.name},
                                 {"cluster", backup.cluster},
                                 {"taken", format_time(backup.taken)},
                                 {"state", backup.state},
                                 {"images", backup.images}});
  const std::string sealed = workspace.repository().cipher().seal(
      backup_document, to_json(head) + "\n" + backup.snapshot.reveal());
  const std::string name = fmt::format(
      "{}-{}{}", backup.cluster, replace_all(format_time(backup.taken), ":", ""), backup_suffix);
  std::string place;
  bool is_intact = false;
  if (file.empty() && fleet.backups) {
    const auto bucket = workspace.secrets().bucket(*fleet.backups);
    const std::string key = folder_in(*fleet.backups, backup.cluster) + name;
    place = bucket->location(key);
    bucket->put(key, sealed);
    const auto stored = bucket->get_large(key);
    is_intact = stored && stored->body == sealed;
  } else {
    place = file.empty() ? join_path(fleet.directory, name) : file;
    const std::string before = read_file_if_present(place, largest_backup).value_or("");
    if (!before.empty() && !contains(before.substr(0, 64), R"({"name":"backup")")) {
      throw Error(ErrorKind::bad_input, place + " exists, and is not a backup",
                  "choose another file");
    }
    write_file(place, sealed, FileAccess::owner_only);
    is_intact = read_file(place, largest_backup) == sealed;
  }
  if (!is_intact) throw Error(place + " does not hold what was written", "check that store");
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

}  // namespace slipway::compose
