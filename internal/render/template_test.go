package render

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"text/template"

	. "github.com/onsi/gomega"

	"github.com/davit-dev/davit/internal/fault"
	"github.com/davit-dev/davit/internal/render/budget"
)

func execute(ctx context.Context, text string, env Env) (Output, error) {
	parsed, err := NewCache().Parse(text)
	if err != nil {
		return Output{}, err
	}
	env.Data = map[string]any{"Cluster": map[string]any{"name": "c1", "list": []any{"a", "b"}, "none": nil}}
	return parsed.Execute(ctx, env)
}

func TestTemplateOutput(t *testing.T) {
	for text, want := range map[string]string{
		`{{ .Cluster.name | upper }}`:                                                                            "C1",
		"\ufeff{{ .Cluster.name }}":                                                                              "c1",
		`{{/* nothing */}}`:                                                                                      "",
		`{{ index .Cluster "absent" | default "d" }}`:                                                            "d",
		`{{ range .Cluster.list }}{{ . }};{{ end }}`:                                                             "a;b;",
		`{{ range 3 }}{{ if eq . 2 }}{{ break }}{{ end }}{{ . }}{{ end }}`:                                       "01",
		`{{ define "n" }}{{ .Cluster.name }}{{ end }}{{ template "n" . }}`:                                       "c1",
		`{{ dict "b" 1 "a" 2 "c" 3 | keys }} {{ dict "b" 1 "a" 2 | values }}`:                                    "[a b c] [2 1]",
		`{{ toYaml .Cluster.list }}`:                                                                             "- a\n- b",
		`{{ toJson .Cluster.list }}`:                                                                             `["a","b"]`,
		`{{ dict "a" 1 | toToml }}`:                                                                              "a = 1\n",
		`{{ (fromYaml "a: 1").a }} {{ (fromToml "a = 2").a }} {{ (fromJson "{\"a\":3}").a }}`:                    "1 2 3",
		`{{ hasKey (fromJson "{") "Error" }} {{ hasKey (fromYaml ":: [") "Error" }}`:                             "true true",
		`{{ fromYamlArray "[a, b]" }} {{ len (fromJsonArray "{") }}`:                                             "[a b] 1",
		`{{ printf "%03d-%s" 7 "x" }} {{ print 1 2 }}`:                                                           "007-x 1 2",
		`{{ required "no" 0 }} {{ required "no" false }}`:                                                        "0 false",
		`{{ $d := dict }}{{ $_ := set $d "k" 1 }}{{ if eq $d.k 1 }}{{ add $d.k 1 | toString | upper }}{{ end }}`: "2",
		`{{ $d := dict }}{{ $_ := set $d "k" 1 }}{{ eq .Cluster.none nil }} {{ or .Cluster.none "x" }}`:          "true x",
		`{{ $l := list }}{{ range until 1000 }}{{ $l = append $l . }}{{ end }}{{ len $l }}`:                      "1000",
		`{{ mergeOverwrite (dict "a" (dict "x" 1)) (dict "a" (dict "y" 2)) | toJson }}`:                          `{"a":{"x":1,"y":2}}`,
		`{{ (semver "1.2.3").Minor }} {{ dateInZone "2006" 86400 "UTC" }}`:                                       "2 1970",
	} {
		t.Run(text, func(t *testing.T) {
			NewWithT(t).Expect(execute(t.Context(), text, Env{})).To(Equal(Output{Text: want}))
		})
	}
}

func TestTemplateErrors(t *testing.T) {
	for text, want := range map[string]string{
		`{{ .Cluster.absent | default "d" }}`: `no entry for key "absent"`,
		`{{ env "HOME" }}`:                    `"env" is not available`,
		`{{ expandenv "$HOME" }}`:             `"expandenv" is not available`,
		`{{ getHostByName "localhost" }}`:     `"getHostByName" is not available`,
		`{{ include "x" . }}`:                 `"include" is not defined`,
		`{{ fail "stop" }}`:                   "stop",
		`{{ div 1 0 }}`:                       "divide by zero",
		"\n{{ if }}":                          "text:2",
	} {
		t.Run(text, func(t *testing.T) {
			g := NewWithT(t)
			_, err := execute(t.Context(), text, Env{})
			err = Explain(err, "here", false)
			g.Expect(err).To(MatchError(And(HavePrefix("here: "), ContainSubstring(want))))
			g.Expect(fault.ClassOf(err)).To(Equal(fault.Invalid))
		})
	}
}

func TestRequiredWaits(t *testing.T) {
	g := NewWithT(t)
	for _, empty := range []string{`""`, ".Cluster.none", "dict"} {
		_, err := execute(t.Context(), `{{ `+empty+` | required "no bucket yet" }}`, Env{})
		g.Expect(err).To(MatchError("no bucket yet"))
		g.Expect(fault.IsWaiting(err)).To(BeTrue())
	}
}

func TestRunawayTemplatesAreStopped(t *testing.T) {
	const doubling = `{{ $v := "xx" }}{{ range 100 }}{{ $v = %s }}{{ end }}`
	for name, text := range map[string]string{
		"silent loop":     `{{ range 9000000000000 }}{{ end }}`,
		"output":          `{{ range 100000 }}` + strings.Repeat("x", 1000) + `{{ end }}`,
		"recursion":       `{{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }}`,
		"nested blocks":   strings.Repeat("{{if 1}}", 1000) + strings.Repeat("{{end}}", 1000),
		"actions":         strings.Repeat("{{if 1}}", MaxActions+1),
		"repeat":          `{{ repeat 9000000000000 "x" }}`,
		"until":           `{{ until 9000000000000 }}`,
		"wrapping step":   `{{ untilStep 0 9223372036854775807 9223372036854775806 }}`,
		"seq":             `{{ seq 9000000000000 }}`,
		"indent":          `{{ indent 9000000000000 "x" }}`,
		"random":          `{{ randAlpha 9000000000 }}`,
		"replace":         `{{ $s := repeat 100000 "x" }}{{ replace "x" $s $s }}`,
		"regex":           `{{ $s := repeat 100000 "x" }}{{ regexReplaceAll "x" $s $s }}`,
		"join":            `{{ until 100000 | join (repeat 100000 "x") }}`,
		"printf widths":   `{{ printf (repeat 10000 "%999999[1]d") 1 }}`,
		"printf of lists": `{{ printf "%999999d" (until 100000) }}`,
		"doubling text":   fmt.Sprintf(doubling, "print $v $v"),
		"doubling list":   fmt.Sprintf(doubling, "list $v $v"),
		"doubling layout": `{{ $t := toDate "2006" "2020" }}{{ $v := "1" }}{{ range 100 }}{{ $v = $t.Format (print $v " " $v) }}{{ end }}`,
		"many values":     `{{ range 1000 }}{{ $v := repeat 8000000 "x" }}{{ end }}`,
		"cycle":           `{{ $d := dict }}{{ $_ := set $d "d" $d }}{{ $d }}`,
		"growth in place": `{{ $top := dict }}{{ $d := $top }}{{ range 60 }}{{ $n := dict }}{{ $_ := set $d "a" $n }}{{ $_ := set $d "b" $n }}{{ $d = $n }}{{ end }}{{ $top }}`,
		"parsing":         `{{ print "[" (repeat 4000000 "1,") "]" | fromYamlArray }}`,
		"escapes":         `{{ repeat 10000000 "\x00" | toJson }}`,
		"pattern":         `{{ regexFind (repeat 100 "(a?){1000}") "a" }}`,
		"aliases":         `{{ print "a: &a " (repeat 100000 "x") "\nb: [" (repeat 900 "*a,") "]" | fromYaml }}`,
		"quadratic":       `{{ until 200000 | uniq }}`,
	} {
		t.Run(name, func(t *testing.T) {
			_, err := execute(t.Context(), text, Env{})
			NewWithT(t).Expect(fault.ReasonOf(err, fmt.Sprint(err))).To(Equal(budget.Reason))
		})
	}
}

func TestDataThatGrewInPlaceIsRefused(t *testing.T) {
	g := NewWithT(t)
	env := Env{Data: map[string]any{"A": map[string]any{}}}
	run := func(text string) error {
		parsed, err := NewCache().Parse(text)
		g.Expect(err).NotTo(HaveOccurred())
		_, err = parsed.Execute(t.Context(), env)
		return err
	}
	g.Expect(run(`{{ $d := .A }}{{ range 60 }}{{ $n := dict }}{{ $_ := set $d "a" $n }}{{ $_ := set $d "b" $n }}{{ $d = $n }}{{ end }}`)).To(Succeed())
	g.Expect(run(`{{ .A }}`)).To(MatchError(ContainSubstring("over 16 MiB")))
	g.Expect(ToYAML(t.Context(), env.Data)).Error().To(MatchError(ContainSubstring("over 16 MiB")))
}

func TestCancelStopsALoop(t *testing.T) {
	g := NewWithT(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	turns := 0
	env := Env{Functions: template.FuncMap{"turn": func() string { turns++; cancel(); return "" }}}
	_, err := execute(ctx, `{{ range 1000 }}{{ turn }}{{ end }}`, env)
	g.Expect(err).To(MatchError(context.Canceled))
	g.Expect(turns).To(Equal(1))
	g.Expect(fault.ClassOf(Explain(err, "here", true))).To(Equal(fault.Transient))
}

func TestVolatileFunctionsHoldStill(t *testing.T) {
	for _, text := range []string{
		`{{ randAlphaNum 12 }}{{ randAlpha 3 }}{{ randAscii 3 }}{{ randNumeric 3 }}{{ randBytes 3 }}{{ randInt 0 1000000 }}`,
		`{{ uuidv4 }}`, `{{ shuffle "abcdefghijklmnop" }}`, `{{ now.UnixNano }}`, `{{ now | dateModify "1h" | unixEpoch }}`,
		`{{ date "05.000000" "not a time" }}`, `{{ ago 0 }}`, `{{ htmlDate "" }}`, `{{ toDate "2006" "2020" | durationRound }}`,
		`{{ htpasswd "u" "p" }}`, `{{ encryptAES "k" "text" | decryptAES "k" }}`,
		`{{ $ca := genPrivateKey "ecdsa" | genCAWithKey "ca" 1 }}{{ (genPrivateKey "ecdsa" | genSignedCertWithKey "x" nil nil 1 $ca).Cert }}`,
	} {
		t.Run(text, func(t *testing.T) {
			g := NewWithT(t)
			g.Expect(execute(t.Context(), text, Env{})).To(HaveField("Volatile", true))
			still, err := execute(t.Context(), text, Env{Still: true})
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(execute(t.Context(), text, Env{Still: true})).To(Equal(still))
		})
	}
	for _, name := range volatileFunctions {
		NewWithT(t).Expect(stillFunctions()).To(HaveKey(name))
	}
	NewWithT(t).Expect(execute(t.Context(), `{{ if false }}{{ now }}{{ end }}`, Env{})).To(Equal(Output{}))
}

func TestReads(t *testing.T) {
	for text, want := range map[string][][]string{
		`{{ .B.x }}`:                                              nil,
		`{{ .A.x.y }}{{ $.A.z }}`:                                 {{"x", "y"}, {"z"}},
		`{{ range .B }}{{ . }}{{ .A }}{{ end }}`:                  nil,
		`{{ with .B }}{{ else }}{{ .A.x }}{{ end }}`:              {{"x"}},
		`{{ index . "A" }}`:                                       {nil},
		`{{ range .B }}{{ toYaml $ }}{{ end }}`:                   {nil},
		`{{ define "d" }}{{ .A.x }}{{ end }}{{ template "d" . }}`: {{"x"}},
	} {
		t.Run(text, func(t *testing.T) {
			g := NewWithT(t)
			parsed, err := NewCache().Parse(text)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(parsed.Reads("A")).To(Equal(want))
		})
	}
}

func TestExplainWithholdsConfidentialText(t *testing.T) {
	g := NewWithT(t)
	_, err := NewCache().Parse("a\nb\n{{ hunter2 \" }}")
	explained := Explain(err, "Secret a/b, key k", true)
	g.Expect(explained).To(MatchError(And(HavePrefix("Secret a/b, key k, line 3: not valid"), Not(ContainSubstring("hunter2")))))
	g.Expect(errors.Is(explained, err)).To(BeFalse(), "the cause must not be reachable by unwrapping")
}

func TestMemoDropsTheLeastRecentlyUsed(t *testing.T) {
	g := NewWithT(t)
	m := memo[int]{limit: 25_000}
	m.put("a", 1, 10_000)
	m.put("b", 2, 10_000)
	m.get("a")
	m.put("c", 3, 10_000)
	m.put("too large", 4, 30_000)
	g.Expect(m.entries).To(And(HaveLen(2), HaveKey("a"), HaveKey("c")))
}

func FuzzTemplate(f *testing.F) {
	f.Add(`{{ range $i, $v := .Cluster.list }}{{ printf "%d=%s" $i $v | nindent 2 }}{{ end }}`)
	f.Add(`{{ define "a" }}{{ set . "k" now | eq 1 }}{{ end }}{{ template "a" dict }}`)
	f.Fuzz(func(t *testing.T, text string) {
		first, err := execute(t.Context(), text, Env{Still: true})
		if err != nil || strings.Contains(text, "%p") {
			return
		}
		NewWithT(t).Expect(execute(t.Context(), text, Env{Still: true})).To(Equal(first))
	})
}
