package budget

import (
	"regexp"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
)

const (
	maxAliasedBytes = 16 << 20
	maxAliasedDepth = 200
)

var anchorPattern, aliasPattern = regexp.MustCompile(`&[\w-]`), regexp.MustCompile(`\*[\w-]`)

// Items estimates how many values YAML or JSON holds, by its lines and separators.
func Items(text string) int {
	count := strings.Count(text, "\r") - strings.Count(text, "\r\n")
	for _, separator := range [...]string{"\n", ",", "[", "{", "- -"} {
		count += strings.Count(text, separator)
	}
	return count
}

// CheckYAML refuses YAML that would blow up when parsed. Syntax is left to the real parser.
func CheckYAML(text string) error { return new(YAML).Admit(text) }

// YAML bounds texts that are all held in memory once parsed. The zero value is ready.
type YAML struct{ items, aliased int }

// Admit is CheckYAML, for this text and for its sum with those before it.
func (y *YAML) Admit(text string) error {
	items := Items(text)
	if items > MaxItems {
		return Exceededf("the text has over %d lines and list items", MaxItems)
	}
	if y.items += items; y.items > 2*MaxItems {
		return Exceededf("the files have over %d lines and list items in all", 2*MaxItems)
	}
	// The parsers read UTF-16 too, in which the patterns find nothing.
	wide := strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff")
	if !wide && (!aliasPattern.MatchString(text) || !anchorPattern.MatchString(text)) {
		return nil
	}
	decoder := yamlv3.NewDecoder(strings.NewReader(text))
	for document := new(yamlv3.Node); decoder.Decode(document) == nil; document = new(yamlv3.Node) {
		if !y.fits(document, 0, false) {
			return Exceededf("YAML aliases expand to over %d MiB or nest deeper than %d levels", maxAliasedBytes>>20, maxAliasedDepth)
		}
	}
	return nil
}

func (y *YAML) fits(node *yamlv3.Node, depth int, aliased bool) bool {
	if aliased {
		const nodeBytes = 128
		y.aliased += nodeBytes + len(node.Value)
	}
	if y.aliased > maxAliasedBytes || depth > maxAliasedDepth {
		return false
	}
	if node.Alias != nil {
		return y.fits(node.Alias, depth+1, true)
	}
	for _, child := range node.Content {
		if !y.fits(child, depth+1, aliased) {
			return false
		}
	}
	return true
}
