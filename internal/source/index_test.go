package source

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"

	. "github.com/onsi/gomega"
	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"
	kubeyaml "sigs.k8s.io/yaml"
)

func emptyIndex() *index { return &index{charts: map[string][]listing{}} }

func drawIndex(t *rapid.T) map[string]any {
	awkward := rapid.SampledFrom([]string{
		"", "plain", "two\n\nlines\n", "- version: 9.9.9\nurls:\n- x", "# no comment", "entries:", strings.Repeat("a long: line ", 30),
	})
	version := rapid.Custom(func(t *rapid.T) map[string]any {
		return map[string]any{
			"annotations":  map[string]string{"version": awkward.Draw(t, "annotation")},
			"dependencies": []map[string]string{{"version": "0.0.1", "digest": "other"}},
			"description":  awkward.Draw(t, "description"),
			"digest":       rapid.StringMatching(`[0-9a-f]{0,8}`).Draw(t, "digest"),
			"urls":         rapid.SliceOfN(rapid.StringMatching(`[a-z:/#]{1,9}`), 0, 2).Draw(t, "urls"),
			"version":      rapid.StringMatching(`v?[0-9]\.[0-9]0?(\.[0-9])?`).Draw(t, "version"),
		}
	})
	return map[string]any{
		"annotations": map[string]string{"entries": "no"},
		"apiVersion":  "v1",
		"entries":     rapid.MapOfN(rapid.StringMatching(`[a-z0-9][a-z-]{0,5}`), rapid.SliceOfN(version, 0, 3), 1, 4).Draw(t, "entries"),
		"serverInfo":  map[string]string{"contextPath": "/"},
	}
}

// A failure prints the seed that repeats it.
func TestSlicingReadsWhatTheLibraryReads(t *testing.T) {
	writers := []func(any) ([]byte, error){kubeyaml.Marshal, yaml.Marshal}
	rapid.Check(t, func(t *rapid.T) {
		g, document := NewWithT(t), drawIndex(t)
		text, err := writers[rapid.IntRange(0, 1).Draw(t, "writer")](document)
		g.Expect(err).NotTo(HaveOccurred())
		if rapid.Bool().Draw(t, "crlf") {
			text = bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))
		}
		text = append([]byte("# generated\n---\n"), text...)
		whole, sliced := emptyIndex(), emptyIndex()
		g.Expect(whole.addWhole(func(into any) error { return yaml.Unmarshal(text, into) })).To(Succeed())
		g.Expect(sliced.addLargeYAML(bytes.NewReader(text))).To(Succeed())
		g.Expect(sliced).To(Equal(whole))

		asJSON, err := json.MarshalIndent(document, "", "\t")
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(parseIndex(strings.NewReader(byteOrderMark + string(asJSON)))).To(Equal(whole))
	})
}

// largeIndex has one chart, and as much text for each version as public repositories do.
func largeIndex(size int) (text string, versions int) {
	var out strings.Builder
	out.WriteString(byteOrderMark + "entries:\n  app:\n")
	for ; out.Len() < size; versions++ {
		fmt.Fprintf(&out, "  - annotations:\n%s    digest: %064x\n    urls:\n    - https://charts.example.com/app-1.0.%[3]d.tgz\n    version: 1.0.%[3]d\n",
			strings.Repeat("      note: some words about the chart and its images\n", 25), versions, versions)
	}
	return out.String(), versions
}

func TestLargeIndexIsKeptSmall(t *testing.T) {
	g := NewWithT(t)
	text, versions := largeIndex(30 << 20)
	parsed, err := parseIndex(strings.NewReader(text))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(parsed.charts["app"]).To(HaveLen(versions))
	packed, err := parsed.pack()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(packed.size).To(BeNumerically("<", 1<<20))

	cut := io.MultiReader(strings.NewReader(text[:3<<20]), iotest.ErrReader(io.ErrUnexpectedEOF))
	g.Expect(parseIndex(cut)).Error().To(MatchError(io.ErrUnexpectedEOF))
}

func BenchmarkLargeIndex(b *testing.B) {
	text, _ := largeIndex(30 << 20)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := parseIndex(strings.NewReader(text)); err != nil {
			b.Fatal(err)
		}
	}
}

func FuzzIndex(f *testing.F) {
	f.Add("entries:\n  app:\n  - name: app\n    urls:\n    - a.tgz\n    version: 1.0.0\n  -\n    version: \"2\"\n  - {version: 3}\n")
	f.Add(`{"entries": {"app": [{"version": "1.0.0", "urls": ["a.tgz"]}]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		sliced := emptyIndex()
		_ = sliced.addLargeYAML(strings.NewReader(text)) // what it read before an error must be sound too
		whole, err := parseIndex(strings.NewReader(text))
		if err != nil {
			whole = emptyIndex()
		}
		for _, parsed := range []*index{sliced, whole} {
			packed, err := parsed.pack()
			NewWithT(t).Expect(err).NotTo(HaveOccurred())
			for name, versions := range parsed.charts {
				NewWithT(t).Expect(packed.find(name, versions[0].version)).To(Equal(versions[0]))
			}
		}
	})
}

func TestAllowedHosts(t *testing.T) {
	patterns := []string{"Charts.Example.com", "*.corp.test", "registry.test:443", "[::1]"}
	for host, want := range map[string]bool{
		"charts.example.com": true, "CHARTS.example.com:8443": true, "a.b.corp.test": true, "registry.test": true, "[::1]:80": true,
		"example.com": false, "charts.example.com.test": false, "corp.test": false, "notcorp.test": false, "registry.test:444": false,
	} {
		NewWithT(t).Expect(hostAllowed(patterns, &url.URL{Scheme: "https", Host: host})).To(Equal(want), host)
	}
}
