package backup_test

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gcustom"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	apitypes "k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/davit-dev/davit/api/v1alpha1"
	"github.com/davit-dev/davit/internal/backup"
	"github.com/davit-dev/davit/internal/backup/velero"
	"github.com/davit-dev/davit/test/fleet"
	. "github.com/davit-dev/davit/test/scene"
)

func veleroOf(c *Cluster) Velero { return c.Velero(veleroNamespace) }

// installVelero starts Velero beside a cluster, with a working credential, until the spec ends.
func installVelero(ctx context.Context, c *Cluster) {
	GinkgoHelper()
	Expect(c.Server.InstallVelero(ctx, veleroNamespace)).To(Succeed())
	veleroOf(c).SetCredential(ctx, store.Credentials())
}

// veleroRelease has Davit install Velero.
func veleroRelease(ctx context.Context, values string) Option {
	return s.Chart(Must(fleet.VeleroChart(ctx, "1.0.0")), Values(values), func(chart *v1alpha1.HelmChart) { chart.ReleaseNamespace = veleroNamespace })
}

func storage() *v1alpha1.BackupStorage {
	return &v1alpha1.BackupStorage{
		Provider: "aws", Bucket: s.Namespace, Config: store.LocationConfig(),
		Credential: &v1alpha1.BackupCredential{Name: "s3", Key: "cloud"},
	}
}

// backUp sets spec.backup to a working one, with a schedule that does not come round during a spec.
func backUp(namespaces ...string) Option {
	return func(spec *v1alpha1.ProfileSpec) {
		spec.Backup = &v1alpha1.Backup{
			VeleroNamespace: veleroNamespace, Storage: storage(), Namespaces: namespaces, Volumes: v1alpha1.VolumesNone,
			Schedules: []v1alpha1.BackupSchedule{{Name: "rare", Cron: rareCron}},
		}
	}
}

const rareCron = "@every 100h"

func with(edit func(*v1alpha1.Backup)) Option {
	return func(spec *v1alpha1.ProfileSpec) { edit(spec.Backup) }
}

// protect returns a cluster with one ConfigMap, and its profile, once it is protected.
func protect(ctx context.Context, options ...Option) (*Cluster, *Profile) {
	GinkgoHelper()
	c := s.Cluster(ctx, "shop")
	putConfigMap(ctx, c, c.Target, "settings", "kept", "")
	installVelero(ctx, c)
	profile := s.Profile(ctx, "backup", append([]Option{backUp(c.Target)}, options...)...)
	veleroOf(c).HurrySync(ctx, 1)
	Eventually(configOf(c)).Should(beProtected())
	return c, profile
}

func apply(ctx context.Context, c *Cluster, format string, args ...any) {
	GinkgoHelper()
	Eventually(func() error { return c.Server.Apply(ctx, fmt.Sprintf(format, args...)) }).Should(Succeed())
}

// putConfigMap writes a ConfigMap with one value. The metadata is more fields in YAML's flow style.
func putConfigMap(ctx context.Context, c *Cluster, namespace, name, value, metadata string) {
	GinkgoHelper()
	apply(ctx, c, `{apiVersion: v1, kind: ConfigMap, data: {value: %q}, metadata: {namespace: %s, name: %s, %s}}`, value, namespace, name, metadata)
}

func valueOf(c *Cluster, namespace, name string) func() (string, error) {
	return func() (string, error) {
		var configMap corev1.ConfigMap
		err := c.Server.Client.Get(context.Background(), client.ObjectKey{Namespace: namespace, Name: name}, &configMap)
		return configMap.Data["value"], client.IgnoreNotFound(err)
	}
}

// find returns nil for an object that is absent.
func find(ctx context.Context, c *Cluster, apiVersion, kind, namespace, name string) *unstructured.Unstructured {
	GinkgoHelper()
	obj := &unstructured.Unstructured{Object: map[string]any{"apiVersion": apiVersion, "kind": kind}}
	if err := c.Server.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, obj); err != nil {
		Expect(client.IgnoreNotFound(err)).To(Succeed())
		return nil
	}
	return obj
}

// putWidgets adds a kind of the spec's own, whose CRD passes restore order 30 on, and returns its apiVersion.
func putWidgets(ctx context.Context, c *Cluster) string {
	GinkgoHelper()
	group := s.Namespace + ".example.com"
	apply(ctx, c, `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.%[1]s
  labels: {backup.davit.dev/restore: "true", backup.davit.dev/restore-order: "30"}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`, group)
	apply(ctx, c, `{apiVersion: %s/v1, kind: Widget, metadata: {namespace: %s, name: gear}, spec: {teeth: 12}}`, group, c.Target)
	return group + "/v1"
}

func patch(ctx context.Context, server *fleet.Server, obj client.Object, format string, args ...any) {
	GinkgoHelper()
	Expect(server.Client.Patch(ctx, obj, client.RawPatch(apitypes.MergePatchType, fmt.Appendf(nil, format, args...)))).To(Succeed())
}

func approve(ctx context.Context, obj client.Object, token string) {
	GinkgoHelper()
	patch(ctx, s.Management, obj, `{"metadata": {"annotations": {"davit.dev/approve": %q, "davit.dev/approve-reason": "looked at it"}}}`, token)
}

// configOf polls a cluster's BackupConfig. It gives nil for one that is absent.
func configOf(c *Cluster) func() (*v1alpha1.BackupConfig, error) {
	return func() (*v1alpha1.BackupConfig, error) {
		config := &v1alpha1.BackupConfig{}
		if err := s.Management.Client.Get(context.Background(), backup.ConfigKey(c.ID()), config); err != nil {
			return nil, client.IgnoreNotFound(err)
		}
		return config, nil
	}
}

func statusOf(c *Cluster) v1alpha1.BackupConfigStatus {
	GinkgoHelper()
	return Must(configOf(c)()).Status
}

func describe(c *Cluster) func() string {
	return func() string { return string(Must(yaml.Marshal(Must(configOf(c)())))) }
}

// startRestore creates a ClusterRestore onto the named ManagedCluster, and returns its poll.
func startRestore(ctx context.Context, name, target string, spec v1alpha1.ClusterRestoreSpec) func() (*v1alpha1.ClusterRestore, error) {
	GinkgoHelper()
	spec.Target, spec.VeleroNamespace = v1alpha1.RestoreTarget{Kind: v1alpha1.KindManagedCluster, Name: target}, veleroNamespace
	key := client.ObjectKey{Namespace: s.Namespace, Name: name}
	Expect(s.Management.Client.Create(ctx, &v1alpha1.ClusterRestore{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}, Spec: spec})).To(Succeed())
	return func() (*v1alpha1.ClusterRestore, error) {
		restore := &v1alpha1.ClusterRestore{}
		if err := s.Management.Client.Get(context.Background(), key, restore); err != nil {
			return nil, client.IgnoreNotFound(err)
		}
		return restore, nil
	}
}

func beProtected() types.GomegaMatcher {
	return have(v1alpha1.ConditionProtected, metav1.ConditionTrue, "BackupVerified")
}

func beUnprotected(reason string, parts ...string) types.GomegaMatcher {
	return have(v1alpha1.ConditionProtected, metav1.ConditionFalse, reason, parts...)
}

func beRestored(parts ...string) types.GomegaMatcher {
	return have(v1alpha1.ConditionReady, metav1.ConditionTrue, "Completed", parts...)
}

func beStoppedBy(reason string, parts ...string) types.GomegaMatcher {
	return have(v1alpha1.ConditionReady, metav1.ConditionFalse, reason, parts...)
}

// have matches a condition of a BackupConfig or ClusterRestore that is about its current spec.
func have(kind string, status metav1.ConditionStatus, reason string, parts ...string) types.GomegaMatcher {
	var shown string
	return gcustom.MakeMatcher(func(actual any) (bool, error) {
		text, err := json.Marshal(actual)
		if err != nil {
			return false, err
		}
		var obj struct {
			Metadata metav1.ObjectMeta
			Status   struct{ Conditions []metav1.Condition }
		}
		if err := json.Unmarshal(text, &obj); err != nil {
			return false, err
		}
		shown = string(Must(yaml.JSONToYAML(text)))
		shown = shown[max(strings.Index(shown, "\nspec:"), 0):]
		c := meta.FindStatusCondition(obj.Status.Conditions, kind)
		return c != nil && c.ObservedGeneration == obj.Metadata.Generation && c.Status == status && c.Reason == reason &&
			!slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(c.Message, part) }), nil
	}).WithTemplate(fmt.Sprintf("Expected {{.To}} have %s=%s, %s %q:{{call .Data}}", kind, status, reason, parts), func() string { return shown })
}

func locationOf(ctx context.Context, c *Cluster) func() (*velero.Location, error) {
	return func() (*velero.Location, error) {
		return velero.Get[velero.Location](ctx, veleroOf(c).Client, backup.LocationName(c.ID()))
	}
}

func schedulesOf(ctx context.Context, c *Cluster) func() ([]*velero.Schedule, error) {
	return func() ([]*velero.Schedule, error) { return velero.List[velero.Schedule](ctx, veleroOf(c).Client, nil) }
}

// storedBackups lists the files of backups in the spec's bucket.
func storedBackups() []string {
	GinkgoHelper()
	return slices.DeleteFunc(Must(store.Keys(s.Namespace)), func(key string) bool { return !strings.Contains(key, "backups/") })
}

// storedKinds reads from the bucket which kinds a backup of the cluster holds.
func storedKinds(c *Cluster, name string) map[string][]string {
	GinkgoHelper()
	file := Must(os.Open(filepath.Join(store.Path(s.Namespace), backup.DefaultPrefix(c.ID()), "backups", name, name+"-resource-list.json.gz")))
	DeferCleanup(file.Close)
	var kinds map[string][]string
	Expect(json.NewDecoder(Must(gzip.NewReader(file))).Decode(&kinds)).To(Succeed())
	return kinds
}
