package budget

// Kind says what a function does with its operands.
type Kind int

const (
	// Maker may go through all that its operands hold, and make a new value.
	// Any function that is not listed in KindOf is one, so none escapes the meter.
	Maker Kind = iota
	// Accessor returns an operand or a part of one, at no cost.
	Accessor
	// Scanner reads texts, and keeps no more memory than a few bytes.
	Scanner
	// Builder puts its operands into a container, which grows by no more than their number.
	Builder
	// Sharer makes or fills a container with what its operands hold, and looks no deeper.
	Sharer
)

// KindOf returns the kind of a function of Sprig, Helm or Davit.
func KindOf(name string) Kind {
	switch name {
	case "get", "hasKey", "dig", "unset", "default", "empty", "coalesce", "ternary", "all", "any", "required", "fail",
		"first", "mustFirst", "last", "mustLast", "kindIs", "kindOf", "typeIs", "typeIsLike", "typeOf", "plural":
		return Accessor
	case "contains", "hasPrefix", "hasSuffix", "trim", "trimAll", "trimPrefix", "trimSuffix", "trunc", "substr",
		"base", "ext", "sha1sum", "sha256sum", "atoi":
		return Scanner
	case "list", "tuple", "dict", "set":
		return Builder
	case "append", "mustAppend", "push", "mustPush", "prepend", "mustPrepend", "concat", "rest", "mustRest",
		"initial", "mustInitial", "reverse", "mustReverse", "compact", "mustCompact", "chunk", "mustChunk",
		"slice", "mustSlice", "pluck", "pick", "omit", "keys", "values":
		return Sharer
	}
	if merges(name) {
		return Sharer
	}
	return Maker
}

// Built returns the memory that a call of a Builder takes, and 0 for any other function.
func Built(name string, operands int) int {
	switch name {
	case "list", "tuple":
		return itemBytes * (operands + 1)
	case "dict":
		return mapBytes + entryBytes*operands/2
	case "set":
		return entryBytes
	}
	return 0
}

func merges(name string) bool {
	return name == "merge" || name == "mustMerge" || name == "mergeOverwrite" || name == "mustMergeOverwrite"
}

// prints reports whether a Builder or Sharer may print its nth operand, to make a key or an error of it.
func prints(name string, nth int) bool {
	return name == "dict" && nth%2 == 0 || (name == "slice" || name == "mustSlice") && nth > 0
}

// encodes reports whether a function escapes and indents what it is given.
func encodes(name string) bool {
	switch name {
	case "toYaml", "toYamlPretty", "toToml", "toJson", "mustToJson", "toPrettyJson", "mustToPrettyJson",
		"toRawJson", "mustToRawJson", "quote", "js", "html", "urlquery":
		return true
	}
	return false
}
