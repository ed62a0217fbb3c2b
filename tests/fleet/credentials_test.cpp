#include <gmock/gmock.h>

#include "tests/fleet/sample.hpp"

namespace slipway::fleet::sample {
namespace {

TEST(Credentials, NoneThatOpensMoreThanTheClusterEntersIt) {
  expect_refused({
      {"components: {^grafana: {secrets: {s: {k: {env: PROXMOX_VE_API_TOKEN}}}}}",
       "and so proxmox.token, which opens the hypervisor"},
      {"/proxmox: {storage: s, token: {file: keys/t}, ^clusterToken: {file: ./keys/../keys/t}}",
       "and so proxmox.token"},
      {"/gitops: {repo: 'https://g.example.net/r.git', ^password: {env: SLIPWAY_STATE_KEY}}",
       "and so state.key, which opens the state"},
      {"/secrets: {doppler: {}}\n/state: {key: {doppler: KEY}}\ncomponents: {^external-secrets: "
       "{}}",
       "the Doppler token, and so state.key", "out of that store"},
      {"/secrets: {doppler: {}}\n/proxmox: {storage: s, clusterToken: {doppler: T}}\n"
       "components: {^doppler-operator: {}}",
       "the Doppler token, and so proxmox.clusterToken"},
      {"/secrets: {doppler: {}, openbao: {address: 'https://b.example.net', token: {doppler: T}}}\n"
       "components: {^doppler-operator: {}}",
       "and so secrets.openbao.token"},
      {"/secrets: {openbao: {address: 'https://b.example.net'}}\n"
       "components: {^grafana: {secrets: {s: {k: {env: VAULT_TOKEN}}}}}",
       "and so secrets.openbao.token"},
      {"/secrets: {openbao: {address: 'https://b.example.net'}}\n"
       "/s3: {m: {secretKey: {openbao: 'infra/all#s3'}}}\n/state: {s3: m, bucket: state}\n"
       "components: {^grafana: {secrets: {s: {k: {openbao: 'infra//all#smtp'}}}}}",
       "and so s3.m.secretKey", "a path of its own"},
      {"/secrets: {openbao: {address: 'https://b.example.net'}}\n"
       "components: {^grafana: {secrets: {s: {k: {openbao: 'slipway/f/other/spokes/x#config'}}}}}",
       "another cluster's folder"},
      {"/s3: {m: {}, n: {}}\n/publish: {s3: m, bucket: configs}\n/^backups: {s3: n, bucket: "
       "backups}\n"
       "distribution: k3s\ntemplate: 9000",
       "which opens the published kubeconfigs", "a second entry"},
  });
}

TEST(Credentials, WhatStaysOutsideMayBeShared) {
  for (const char* lines : {
           // Talos's backups are written from the operator's machine.
           "/s3: {m: {}}\n/state: {s3: m, bucket: state}\n/backups: {s3: m, bucket: backups}",
           "/s3: {m: {}, n: {accessKey: {env: A}, secretKey: {env: B}}}\n"
           "/state: {s3: m, bucket: state}\n/backups: {s3: n, bucket: backups}\n"
           "distribution: k3s\ntemplate: 9000",
           "/secrets: {doppler: {}}\n/state: {key: {doppler: KEY}}\n"
           "components: {grafana: {secrets: {s: {k: {doppler: SMTP}}}}}",
           "/proxmox: {storage: s, clusterToken: {env: T}}\n"
           "components: {grafana: {secrets: {s: {k: {env: T}}}}}",
       }) {
    EXPECT_THAT(errors_in(file(lines)), testing::IsEmpty()) << lines;
  }
}

TEST(Login, AServiceThatHasNoneIsNotExposedWithoutOne) {
  const std::string longhorn =
      "controlPlane: {count: 1, disks: {d: {size: 9Gi, use: longhorn}}}\ncomponents: {metallb: "
      "{}, ";
  for (const char* way : {"longhorn: {expose: {loadBalancer: auto}}",
                          "longhorn: {values: {service: {ui: {type: NodePort}}}}",
                          "longhorn: {values: {ingress: {enabled: true}}}",
                          "longhorn: {}, kube-prometheus-stack: {expose: {service: "
                          "alertmanager, loadBalancer: auto}}"}) {
    const std::vector<Diagnostic> errors = errors_in(file(longhorn + way + "}"));
    ASSERT_EQ(errors.size(), 1U) << way;
    EXPECT_THAT(errors[0].problem, testing::HasSubstr("no login"));
  }
}

TEST(MirrorTls, ReachesOnlyTheServersThatTheFileNames) {
  const std::string registry =
      "registries: {docker.io: ['https://m.example.net']}, tls: {insecure: true}";
  const LoadOptions options{.environment = {{"SLIPWAY_CHART_MIRROR", "https://c.example.net"}}};
  const Mirrors one = sample::load("/mirrors: {" + registry + "}", options).mirrors;
  EXPECT_FALSE(one.factory_tls().insecure);
  EXPECT_FALSE(one.local_charts_tls().insecure);
  const Mirrors all = sample::load(
                          "/mirrors: {imageFactory: 'https://f.example.net', charts: "
                          "'https://c.example.net', " +
                          registry + "}")
                          .mirrors;
  EXPECT_TRUE(all.factory_tls().insecure);
  EXPECT_TRUE(all.local_charts_tls().insecure);
}

}  // namespace
}  // namespace slipway::fleet::sample
