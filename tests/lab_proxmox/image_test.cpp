// From the Image Factory to a storage.

#include "base/digest.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "tests/lab_proxmox/rig.hpp"
#include "tests/support/errors.hpp"

namespace slipway::lab::proxmox {
namespace {

std::string post(ImageFactory& factory, const std::string& schematic) {
  const HttpResponse response =
      factory.handle({.method = "POST", .url = "/schematics", .body = schematic});
  return response.status == 201 ? parse_json(response.body)["id"].text() : response.body;
}

std::string with_extensions(const std::string& names) {
  return "customization: {systemExtensions: {officialExtensions: [" + names + "]}}";
}

TEST(ImageFactory, GivesThePublishedIds) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"{}", "376567988ad370138ad8b2698212367b8edcb69b5fd68c80be1f2ec7d603b4ba"},
      {with_extensions(""), "376567988ad370138ad8b2698212367b8edcb69b5fd68c80be1f2ec7d603b4ba"},
      {R"({"customization": {"extraKernelArgs": ["noapic", "nolapic"]}})",
       "9cba8e32753f91a16c1837ab8abf356af021706ef284aef07380780177d9a06c"},
      {with_extensions("siderolabs/qemu-guest-agent"),
       "ce4c980550dd2ab1b17bbf2b08801c7eb59418eafe8f279833297925d67c7515"},
      {with_extensions("siderolabs/iscsi-tools, siderolabs/util-linux-tools"),
       "613e1592b2da41ae5e265e8789429f22e121aab91cb4deb6bc3c0b6262961245"},
      {"customization: {extensions: []}", "field extensions not found"},
      {"customization: {extraKernelArgs: a}", "cannot unmarshal"},
  };
  ImageFactory factory;
  for (const auto& [schematic, id] : cases) EXPECT_THAT(post(factory, schematic), HasSubstr(id));
}

TEST(ImageFactory, ServesOnlyWhatItCanBuild) {
  ImageFactory factory;
  const std::string id = post(factory, with_extensions("siderolabs/qemu-guest-agent"));
  const std::string typo = post(factory, with_extensions("siderolabs/qemu-agent"));
  const std::vector<std::pair<std::string, int>> cases = {
      {id + "/v1.12.6/nocloud-amd64.iso", 200},
      {id + "/v1.12.6/nocloud-amd64.iso.xz", 400},
      {id + "/v1.12.6/nocloud.raw", 400},
      {id + "/v1.12.6/nocloud-amd64.raw.sha256", 402},
      {id + "/v1.12.99/nocloud-amd64.raw", 404},
      {typo + "/v1.12.6/nocloud-amd64.raw", 400},
      {std::string(64, '0') + "/v1.12.6/nocloud-amd64.raw", 404},
  };
  for (const auto& [path, status] : cases) {
    EXPECT_EQ(factory.handle({.url = "/image/" + path}).status, status) << path;
  }
  for (const std::string ending : {"xz", "gz", "zst"}) {
    const std::string bytes =
        factory.handle({.url = "/image/" + id + "/v1.12.6/nocloud-amd64.raw." + ending}).body;
    EXPECT_FALSE(decode_image(bytes));
    EXPECT_FALSE(decompress(bytes, Compression::bz2));
    EXPECT_EQ(decode_image(decompress(bytes, *parse_compression(ending)).value()),
              factory.resolve_installer("factory.talos.dev/nocloud-installer/" + id + ":v1.12.6"));
  }
  EXPECT_EQ(factory.resolve_installer("factory.talos.dev/installer/" + id + ":v1.12.6").platform,
            "metal");
  EXPECT_TRUE(factory.resolve_installer("ghcr.io/siderolabs/installer:v1.12.6").extensions.empty());
  for (const std::string& reference :
       {std::string("ghcr.io/siderolabs/installer:v1.14.0"),
        "factory.talos.dev/nocloud-installer/" + typo + ":v1.12.6"}) {
    EXPECT_THAT(test::error_from([&] { (void)factory.resolve_installer(reference); }).what(),
                HasSubstr("failed to resolve reference"));
  }
  EXPECT_THAT(factory.handle({.url = "/versions"}).body, HasSubstr("\"v1.12.6\""));
  EXPECT_THAT(factory.handle({.url = "/version/v1.12.6/extensions/official"}).body,
              HasSubstr("siderolabs/iscsi-tools"));
}

TEST(ProxmoxFiles, DownloadsByUrl) {
  Rig rig;
  const std::string import = "POST Slocal/download-url content=import url=" + talos_url;
  const std::string iso = "POST Slocal/download-url content=iso url=" + talos_url;
  const std::string sum = " checksum-algorithm=sha256 checksum=";
  const std::string right = sha256_hex(rig.factory.handle({.url = talos_url + ".qcow2"}).body);
  rig.expect({
      {"POST Szfs/download-url content=iso filename=a.iso url=" + talos_url,
       "500 can't upload to storage type 'zfspool', not a file based storage!"},
      {"POST Snfs/download-url content=import filename=a.raw url=" + talos_url,
       "500 storage 'nfs' is not configured for content-type 'import'"},
      {import + ".raw filename=a.img", "400 filename: invalid filename or wrong extension"},
      {iso + ".raw filename=a.raw", "400 filename: wrong file extension"},
      {import + ".raw.gz filename=a.raw compression=gz",
       "T decompression not supported for import"},
      {iso + ".raw.xz filename=a.img compression=xz", "T no decompression method found"},
      {iso + ".raw.zst filename=a.img compression=zst"},
      {import + ".raw filename=a.qcow2", "T failed to verify file"},
      {import + ".vdi filename=a.raw", "T download failed: exit code 8"},
      {import + ".qcow2 filename=a.qcow2" + sum + "00", "T checksum mismatch: got '" + right},
      {import + ".qcow2 filename=dir/a+b.qcow2" + sum + right},
      {import + ".qcow2 filename=a_b.qcow2" + sum + right},
      {import + ".qcow2 filename=a_b.qcow2",
       "T refusing to override existing file '/var/lib/vz/import/a_b.qcow2'"},
      {import + ".raw.xz filename=packed.raw"},
      {"POST N/qemu vmid=100 scsi0=zfs:0,import-from=local:import/packed.raw "
       "scsi1=zfs:0,import-from=local:import/a_b.qcow2"},
      {"POST /nodes/pve2/qemu vmid=101 scsi0=ceph:0,import-from=local:import/a_b.qcow2",
       "T unable to create VM 101 - failed to stat"},
  });
  EXPECT_FALSE(decode_image(rig.pve.find_volume("pve1", "zfs:vm-100-disk-0")->image));
  EXPECT_TRUE(decode_image(rig.pve.find_volume("pve1", "zfs:vm-100-disk-1")->image));
  EXPECT_EQ(rig.data("GET Slocal/content content=import").size(), 3);
  EXPECT_EQ(rig.data("GET Szfs/content content=import"), Value::list());

  rig.factory.refuse_proxmox_hosts(true);
  rig.expect({{"GET N/query-url-metadata url=" + talos_url + ".raw",
               "500 invalid server response: '403 Forbidden'"},
              {import + ".raw filename=b.raw", "T download failed"}});
  EXPECT_THAT(rig.last_log(), HasSubstr("403 Forbidden"));
  EXPECT_TRUE(rig.factory.handle({.url = talos_url + ".raw"}).ok());
}

TEST(ProxmoxFiles, TakesUploadsOnTheHostThatWasReached) {
  Rig rig;
  const auto upload = [&](const std::string& storage, const Parameters& fields,
                          const std::string& name) {
    return rig.outcome(rig.pve.handle("pve1", rig.upload_request(storage, fields, name, "bytes")));
  };
  const Parameters::value_type iso = {"content", "iso"};
  const Parameters::value_type sha = {"checksum-algorithm", "sha256"};
  EXPECT_EQ(upload("zfs", {iso}, "b.iso"), "500 can't upload to storage type 'zfspool'");
  EXPECT_EQ(upload("nfs", {{"content", "import"}}, "b.raw"),
            "500 storage 'nfs' does not support 'import' content");
  EXPECT_THAT(upload("local", {{"content", "snippets"}}, "b.yaml"), HasSubstr("enumeration"));
  EXPECT_THAT(upload("local", {iso, sha, {"checksum", "00"}}, "b.iso"),
              HasSubstr("T checksum mism"));
  EXPECT_THAT(upload("local", {iso, {"checksum", "00"}, sha}, "b.iso"), HasSubstr("400 checksum"));
  EXPECT_EQ(upload("local", {iso, sha, {"checksum", sha256_hex("bytes")}}, "a.iso"), "OK");
  EXPECT_EQ(rig.pve.find_volume("pve1", "local:iso/a.iso")->image, "bytes");

  const TempDir folder;
  const std::string content("a\r\n--\0b\r\n", 9);
  write_file(folder / "seed", content);
  HttpRequest request = rig.upload_request("local", {iso}, "seed.iso", "");
  request.body_file = folder / "seed";
  rig.pve.faults().tasks = {{.type = "imgcopy", .effect = TaskFault::Effect::slow}};
  const std::string upid = parse_json(rig.pve.handle("pve3", request).body)["data"].text();
  EXPECT_TRUE(upid.starts_with("UPID:pve3:"));
  rig.pass(1s);
  EXPECT_LT(rig.pve.find_volume("pve1", "local:iso/seed.iso")->size, 9);
  EXPECT_EQ(rig.wait(upid), "OK");
  EXPECT_EQ(rig.pve.find_volume("pve1", "local:iso/seed.iso")->image, content);
  EXPECT_EQ(rig.pve.find_volume("pve3", "local:iso/seed.iso"), nullptr);
  request.headers.back().second = "multipart/form-data; boundary=\"cut\"";
  EXPECT_EQ(rig.pve.handle("pve1", request).status, 500);

  rig.expect({{"POST N/qemu vmid=100 ide2=local:iso/seed.iso,media=cdrom"},
              {"DELETE Slocal/content/local:iso%2Fseed.iso"},
              {"DELETE Slocal/content/iso/seed.iso"},
              {"POST V100/status/start", "T volume 'local:iso/seed.iso' does not exist"}});
}

}  // namespace
}  // namespace slipway::lab::proxmox
