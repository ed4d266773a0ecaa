package budget

import (
	"math"
	"strings"
)

// keyWork is the work of making a key, a certificate or a password hash.
const keyWork = 1 << 30 / 100

// call is a function with operands of the types that it takes.
type call struct {
	name string
	args []any
	// read is the weight of the operands.
	read scale
}

// need is what a call takes beyond reading its operands, in floats so that products cannot overflow.
type need struct {
	// bytes and items bound the result.
	bytes, items float64
	work         float64
	// hidden is memory in the result that a look at its shell misses.
	hidden float64
}

func (c call) text(i int) string    { text, _ := c.args[i].(string); return text }
func (c call) size(i int) float64   { return float64(length(c.args[i])) }
func (c call) number(i int) float64 { n, _ := c.args[i].(int); return float64(n) }

// listed is the size of an operand that is not a text.
func (c call) listed(i int) float64 { return c.size(i) - float64(len(c.text(i))) }

func (c call) pieces(i int, separator string) float64 {
	return float64(strings.Count(c.text(i), separator) + 1)
}

// checkSyntax refuses a text that would blow up in the call's parser.
func (c call) checkSyntax() error {
	switch c.name {
	case "fromYaml", "fromYamlArray":
		return CheckYAML(c.text(0))
	case "fromToml":
		// The parser recurses with no limit of its own, and its cost is quadratic in the depth.
		const maxOpenings = 5000
		if c.pieces(0, "[")+c.pieces(0, "{")+c.pieces(0, ".") > maxOpenings {
			return Exceededf("TOML may hold %d brackets and dots", maxOpenings)
		}
	}
	return nil
}

// estimate knows the functions that can take far more than a multiple of what they are given.
func (c call) estimate() need {
	switch c.name {
	case "repeat":
		return need{bytes: c.number(0) * c.size(1)}
	case "indent", "nindent":
		return need{bytes: c.number(0) * c.pieces(1, "\n")}
	case "replace":
		return need{bytes: (c.pieces(2, c.text(0)) - 1) * c.size(1)}
	case "join":
		return need{bytes: c.size(0) * c.listed(1), items: c.listed(1)}
	case "wrapWith":
		return need{bytes: (c.size(2)/max(c.number(0)/2, 1) + c.pieces(2, " ")) * c.size(1)}
	case "printf":
		return need{bytes: c.padding()}
	case "randAlpha", "randAlphaNum", "randAscii", "randNumeric", "randBytes":
		const perCharacter = 256 // Each is a read of the system's generator.
		return need{bytes: perCharacter * c.number(0), work: perCharacter * max(c.number(0), 0)}
	case "uniq", "mustUniq":
		return need{work: c.size(0) * float64(c.read.bytes) / 2}
	case "without", "mustWithout", "mulf", "divf":
		return need{work: float64(len(c.args)) * float64(c.read.bytes)}
	case "bcrypt", "htpasswd", "derivePassword", "genPrivateKey", "genCA", "genCAWithKey",
		"genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey":
		return need{work: keyWork}
	case "dict":
		return need{hidden: float64(c.read.bytes)}
	case "chunk", "mustChunk":
		return need{hidden: itemBytes * c.size(1)}
	}
	if strings.HasPrefix(c.name, "regex") && c.name != "regexQuoteMeta" || strings.HasPrefix(c.name, "mustRegex") {
		return c.regex()
	}
	return need{items: c.items()}
}

// items bounds the result of the functions that make lists and maps out of numbers and texts.
func (c call) items() float64 {
	switch c.name {
	case "until":
		return sequence(0, c.number(0), 1)
	case "untilStep":
		return sequence(c.number(0), c.number(1), c.number(2))
	case "seq":
		return c.seq()
	case "split", "splitList":
		return c.pieces(1, c.text(0))
	case "splitn":
		if c.number(1) >= 0 {
			return min(c.number(1), c.pieces(2, c.text(0)))
		}
		return c.pieces(2, c.text(0))
	case "fromJson", "mustFromJson", "fromJsonArray", "fromToml":
		return float64(Items(c.text(0)))
	case "semverCompare":
		const itemsPerByte = 8 // Each constraint becomes several structures.
		return itemsPerByte * c.size(0)
	case "toStrings", "sortAlpha":
		return c.listed(0)
	}
	return 0
}

// seq takes [first [step]] last.
func (c call) seq() float64 {
	switch len(c.args) {
	case 1:
		return sequence(1, c.number(0), 1)
	case 2:
		return sequence(c.number(0), c.number(1), 1)
	case 3:
		return sequence(c.number(0), c.number(2), c.number(1))
	}
	return 0
}

func sequence(from, to, step float64) float64 {
	// Near the end of the integers, a counter could wrap around and never arrive.
	if max(math.Abs(from), math.Abs(to), math.Abs(step)) > 1<<53 {
		return math.Inf(1)
	}
	return math.Abs(to-from) / max(math.Abs(step), 1)
}

// padding bounds what the widths and the repeated operands of a printf add.
func (c call) padding() float64 {
	const widest = 1e6 // fmt's own limit
	// fmt pads each item of a container, and each byte of a file.
	padded := 1.0
	for i := range c.args {
		if c.read.items > len(c.args) || c.listed(i) > 0 {
			padded = float64(c.read.bytes) / printedByte
		}
	}
	total, width, inVerb := 0.0, 0.0, false
	for _, b := range []byte(c.text(0)) {
		if inVerb && '0' <= b && b <= '9' {
			width = 10*width + float64(b-'0')
			continue
		}
		total, width = total+width*padded, 0
		switch {
		case !inVerb:
			inVerb = b == '%'
		case b == '*':
			total += widest * padded
		case b == '[':
			total += float64(c.read.bytes)
		default:
			inVerb = strings.IndexByte("+-# .]", b) >= 0
		}
	}
	return total
}
