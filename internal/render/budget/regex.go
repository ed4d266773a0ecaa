package budget

import (
	"math"
	"regexp"
	"regexp/syntax"
	"strings"
)

const (
	maxPattern = 64 << 10
	// instructionBytes is about the memory of one instruction of a running pattern.
	instructionBytes = 128
)

// regex estimates a function whose operands start with a pattern and a text.
func (c call) regex() need {
	pattern, text := c.text(0), c.text(1)
	if len(pattern) > maxPattern {
		return need{bytes: math.Inf(1)}
	}
	// A search may keep a thread for each instruction, with the bounds of every group.
	program := instructions(pattern)
	n := need{bytes: program * (instructionBytes + itemBytes*c.pieces(0, "(")), work: program * c.size(1)}
	if n.bytes > MaxItems*instructionBytes || n.work > 1<<32 {
		return n // Counting matches would itself be too much.
	}
	switch {
	case strings.Contains(c.name, "ReplaceAll"):
		// Matches do not overlap, so each reference to a group adds the text at most once.
		groups := (c.pieces(2, "$") - 1) * c.size(1)
		n.bytes += groups + matches(pattern, text, (4<<20)/(c.size(2)+1))*c.size(2)
	case strings.HasSuffix(c.name, "FindAll"), strings.HasSuffix(c.name, "Split"):
		n.items = matches(pattern, text, MaxItems)
	}
	return n
}

// matches bounds the matches in text. It counts them only if they could be more than harmless.
func matches(pattern, text string, harmless float64) float64 {
	if most := float64(len(text) + 1); most <= harmless {
		return most
	}
	expression, err := regexp.Compile(pattern)
	if err != nil {
		return 0
	}
	count := 0.0
	expression.ReplaceAllStringFunc(text, func(string) string { count++; return "" })
	return count
}

// instructions estimates the size of a compiled pattern, which only counted repeats make larger than its text.
func instructions(pattern string) float64 {
	if !strings.Contains(pattern, "{") {
		return float64(len(pattern))
	}
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return 0
	}
	return expanded(parsed)
}

func expanded(node *syntax.Regexp) float64 {
	size := 1.0
	if node.Op == syntax.OpLiteral {
		size = float64(len(node.Rune))
	}
	for _, sub := range node.Sub {
		size += expanded(sub)
	}
	if node.Op == syntax.OpRepeat {
		size *= float64(max(node.Min, node.Max, 1))
	}
	return size
}
