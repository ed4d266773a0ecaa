package v1alpha1_test

import (
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

// field is what a profile written for Sveltos v1.14 expects of one field.
type field struct {
	kind     string
	item     *field
	fields   fields
	values   []string
	fallback string
	required bool
}

type fields = map[string]field

var (
	text    = field{kind: "string"}
	flag    = field{kind: "boolean"}
	number  = field{kind: "integer"}
	texts   = field{kind: "array", item: &text}
	textMap = field{kind: "object", item: &text}
	// refused stands for a field whose content must only be let through to the rule that names it.
	refused = field{kind: "refused"}
)

func object(f fields) field          { return field{kind: "object", fields: f} }
func list(f fields) field            { return field{kind: "array", item: new(object(f))} }
func oneOf(values ...string) field   { return field{kind: "string", values: values} }
func (f field) or(json string) field { f.fallback = json; return f }
func (f field) needed() field        { f.required = true; return f }

func with(base, more fields) fields {
	maps.Copy(more, base)
	return more
}

func sveltosSpec() field {
	secret := object(fields{"name": text, "namespace": text})
	reference := fields{"apiVersion": text, "kind": text, "namespace": text, "name": text, "uid": text, "resourceVersion": text, "fieldPath": text}
	// Sveltos's schema lets a reference with no name or of another kind through, but that names no cluster.
	clusterRef := maps.Clone(reference)
	clusterRef["name"], clusterRef["kind"] = text.needed(), oneOf("Cluster", "SveltosCluster")
	holder := fields{"kind": oneOf("ConfigMap", "Secret").needed(), "name": text.needed(), "namespace": text}
	valueRefs := list(with(holder, fields{"optional": flag}))
	target := object(fields{"group": text, "version": text, "kind": text, "namespace": text, "name": text, "labelSelector": text, "annotationSelector": text})
	url := fields{"url": text.needed(), "interval": text, "secretRef": secret, "insecureSkipTLSVerify": flag, "plainHTTP": flag}
	source := fields{
		"kind": oneOf("ConfigMap", "Secret", "GitRepository", "OCIRepository", "Bucket"), "name": text, "namespace": text, "path": text,
		"deploymentType": oneOf("Local", "Remote").or(`"Remote"`), "tier": number.or("100"),
		"optional": flag, "force": flag, "skipNamespaceCreation": flag,
	}
	checks := list(fields{
		"name": text.needed(), "featureID": oneOf("Resources", "Helm", "Kustomize").needed(),
		"group": text, "version": text, "kind": text, "namespace": text, "script": text,
		"labelFilters":  list(fields{"key": text.needed(), "operation": oneOf("Equal", "Different", "Has", "DoesNotHave").needed(), "value": text}),
		"evaluateCEL":   list(fields{"name": text.needed(), "rule": text.needed()}),
		"jobCheck":      object(fields{"jobRef": object(holder).needed(), "timeout": text}),
		"metricQueries": {kind: "array", item: &refused}, "metricSource": refused,
	})
	return object(fields{
		"clusterSelector": object(fields{"matchLabels": textMap, "matchExpressions": list(fields{"key": text.needed(), "operator": text.needed(), "values": texts})}),
		"clusterRefs":     list(clusterRef), "setRefs": texts, "dependsOn": texts,

		"syncMode":             oneOf("OneTime", "Continuous", "ContinuousWithDriftDetection", "DryRun").or(`"Continuous"`),
		"stopMatchingBehavior": oneOf("WithdrawPolicies", "LeavePolicies").or(`"WithdrawPolicies"`),
		"tier":                 number.or("100"), "maxUpdate": {kind: "int-or-string"}, "maxConsecutiveFailures": number,
		"continueOnConflict": flag, "continueOnError": flag, "reloader": flag, "extraLabels": textMap, "extraAnnotations": textMap,

		"policyRefs": list(with(source, fields{"remoteURL": object(with(url, fields{"template": flag}))})),
		"kustomizationRefs": list(with(source, fields{
			"remoteURL": object(url), "components": texts, "targetNamespace": text, "values": textMap, "valuesFrom": valueRefs,
		})),
		"helmCharts": list(fields{
			"repositoryURL": text.needed(), "repositoryName": text, "chartName": text, "chartVersion": text,
			"releaseName": text.needed(), "releaseNamespace": text.needed(), "values": text, "valuesFrom": valueRefs,
			"helmChartAction": oneOf("Install", "Uninstall").or(`"Install"`), "options": sveltosHelmOptions(),
			"registryCredentialsConfig": object(fields{"credentials": secret, "ca": secret, "key": text, "insecureSkipTLSVerify": flag, "plainHTTP": flag}),
			"provenanceVerification":    object(fields{"keyringSecretRef": secret.needed()}),
			"signatureVerification": object(fields{
				"provider": oneOf("PublicKey", "Keyless").needed(), "secretRef": secret, "matchOIDCIdentity": {kind: "array", item: &refused},
			}),
		}),
		"templateResourceRefs": list(fields{
			"identifier": text.needed(), "resource": object(reference).needed(), "optional": flag, "ignoreStatusChanges": flag, "watchFields": texts,
		}),
		"patches": list(fields{"patch": text.needed(), "target": target}), "patchesFrom": valueRefs,
		"driftExclusions": list(fields{"paths": texts.needed(), "target": target}),
		"validateHealths": checks, "preDeployChecks": checks, "preDeleteChecks": checks, "postDeleteChecks": checks,
	})
}

// sveltosHelmOptions has no defaults: those of createNamespace, replace and maxHistory
// are applied in code, so that they hold when their parent object is absent.
func sveltosHelmOptions() field {
	return object(fields{
		"atomic": flag, "dependencyUpdate": flag, "description": text, "disableHooks": flag, "disableOpenAPIValidation": flag,
		"enableClientCache": flag, "labels": textMap, "passCredentialsAll": flag, "postRenderStrategy": oneOf("combined", "separate", "nohooks"),
		"runTests": flag, "skipCRDs": flag, "skipSchemaValidation": flag, "timeout": text, "wait": flag, "waitForJobs": flag,
		"installOptions": object(fields{
			"createNamespace": flag, "disableHooks": flag, "recoverAfterConsecutiveFailures": number, "replace": flag, "takeOwnership": flag,
		}),
		"upgradeOptions": object(fields{
			"cleanupOnFail": flag, "disableHooks": flag, "force": flag, "maxHistory": number, "recreate": flag, "resetThenReuseValues": flag,
			"resetValues": flag, "reuseValues": flag, "subNotes": flag, "takeOwnership": flag, "upgradeCRDs": flag,
		}),
		"uninstallOptions": object(fields{"deletionPropagation": oneOf("orphan", "foreground", "background"), "disableHooks": flag, "keepHistory": flag}),
	})
}

func (f field) check(g Gomega, path string, have apiextensionsv1.JSONSchemaProps, guide string) {
	switch f.kind {
	case "refused":
		g.Expect(have.XPreserveUnknownFields).To(HaveValue(BeTrue()), path)
	case "int-or-string":
		g.Expect(have.XIntOrString).To(BeTrue(), path)
	default:
		g.Expect(have.Type).To(Equal(f.kind), path)
	}
	fallback := ""
	if have.Default != nil {
		fallback = string(have.Default.Raw)
	}
	g.Expect(fallback).To(Equal(f.fallback), "the default of %s", path)
	g.Expect(have.Enum == nil).To(Equal(f.values == nil), "whether %s takes any value", path)
	for _, value := range f.values {
		g.Expect(have.Enum).To(ContainElement(HaveField("Raw", MatchJSON(fmt.Sprintf("%q", value)))), path)
	}
	for _, name := range have.Required {
		g.Expect(f.fields[name].required).To(BeTrue(), "%s.%s is required, unlike in Sveltos", path, name)
	}
	for name, child := range f.fields {
		g.Expect(have.Properties).To(HaveKey(name), path)
		g.Expect(strings.Contains(guide, name+"`")).To(BeTrue(), "docs/sveltos.md does not name %s.%s", path, name)
		child.check(g, path+"."+name, have.Properties[name], guide)
	}
	if f.kind == "array" {
		f.item.check(g, path+"[]", *have.Items.Schema, guide)
	} else if f.item != nil {
		f.item.check(g, path+".*", *have.AdditionalProperties.Schema, guide)
	}
}

func TestProfilesHaveEverySveltosField(t *testing.T) {
	for _, plural := range []string{"clusterprofiles", "profiles"} {
		t.Run(plural, func(t *testing.T) {
			g := NewWithT(t)
			read := func(path string) []byte {
				data, err := os.ReadFile("../../" + path)
				g.Expect(err).NotTo(HaveOccurred())
				return data
			}
			var crd apiextensionsv1.CustomResourceDefinition
			g.Expect(yaml.Unmarshal(read("config/crd/bases/davit.dev_"+plural+".yaml"), &crd)).To(Succeed())
			root := crd.Spec.Versions[0].Schema.OpenAPIV3Schema
			sveltosSpec().or("{}").check(g, "spec", root.Properties["spec"], string(read("docs/sveltos.md")))
			g.Expect(root.Properties["status"].XPreserveUnknownFields).To(HaveValue(BeTrue()), "a saved profile carries Sveltos's status")
		})
	}
}
