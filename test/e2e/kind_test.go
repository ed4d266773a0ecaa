package e2e_test

import (
	"encoding/base64"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"

	"github.com/davit-dev/davit/test/fleet"
	. "github.com/davit-dev/davit/test/scene"
)

// startKind uses three kind clusters, with the manager and Velero in real Pods. It needs Linux, where
// this machine can reach a node's address, and the image and programs that `make e2e-kind` builds.
func startKind(charts []fleet.Chart) world {
	const image = "davit:e2e"
	dir := GinkgoT().TempDir()
	sh := func(c cluster, format string, args ...any) string {
		GinkgoHelper()
		words := strings.Fields(fmt.Sprintf(format, args...))
		return strings.TrimSpace(run(c.kubeconfig, "", words[0], words[1:]...).ok())
	}
	create := func(name string) (c cluster, node string) {
		c.kubeconfig = filepath.Join(dir, name)
		DeferCleanup(func() { sh(c, "kind delete cluster --name %s", name) })
		sh(c, "kind create cluster --name %s --wait 5m", name)
		node = sh(c, "docker inspect --format {{.NetworkSettings.Networks.kind.IPAddress}} %s-control-plane", name)
		sh(c, "kubectl config set-cluster kind-%s --server https://%s:6443", name, node)
		return c, node
	}
	workload := func(name string) cluster {
		c, _ := create(name)
		sh(c, "bin/velero install --wait --no-secret --no-default-backup-location --use-volume-snapshots=false"+
			" --image velero/velero:v1.18.3 --plugins velero/velero-plugin-for-aws:v1.14.3")
		c.restartVelero = func() { sh(c, "kubectl rollout restart deployment/velero --namespace velero") }
		return c
	}

	management, node := create("davit-e2e")
	sh(management, "kind load docker-image %s --name davit-e2e", image)
	sh(management, "make dist-manifest IMAGE=%s DIST=%s", image, dir)
	sh(management, "kubectl apply -f %s/install.yaml", dir)
	run(management.kubeconfig, chartFiles(charts)+string(Must(os.ReadFile("testdata/kind.yaml"))), "kubectl", "apply", "-f", "-").ok()
	sh(management, "kubectl wait --for=condition=Available --timeout=5m deployment --all --all-namespaces")
	return world{
		management: management, shop: workload("davit-e2e-shop"), spare: workload("davit-e2e-spare"),
		davit: filepath.Join(fleet.Root(), "bin", "davit"), kubectl: "kubectl",
		repository: "http://" + node + ":30080", metrics: node + ":30443",
		bucket:     map[string]string{"region": "us-east-1", "s3ForcePathStyle": "true", "s3Url": "http://" + node + ":30070"},
		credential: "[default]\naws_access_key_id=e2e\naws_secret_access_key=e2e-only\n",
		stopLeader: func(holder string) {
			pod, _, _ := strings.Cut(holder, "_")
			sh(management, "kubectl delete pod %s --namespace davit-system", pod)
		},
		managerLog: func() string {
			return management.kubectl("logs --namespace davit-system --tail=-1 -l app.kubernetes.io/component=manager").out
		},
	}
}

// chartFiles returns a ConfigMap that holds a chart repository.
func chartFiles(charts []fleet.Chart) string {
	index, files := "apiVersion: v1\nentries:\n  app:\n", ""
	for _, chart := range charts {
		name := path.Base(fleet.ArchivePath(chart.Name, chart.Version))
		index += fmt.Sprintf("  - {apiVersion: v2, name: %s, version: %s, urls: [%s]}\n", chart.Name, chart.Version, name)
		files += fmt.Sprintf("  %s: %s\n", name, base64.StdEncoding.EncodeToString(chart.Archive()))
	}
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: charts}\ndata: {index.yaml: %q}\nbinaryData:\n%s---\n", index, files)
}
