package budget

import (
	"math"
	"reflect"
)

// About what Go allocates for an item of a list, for an entry of a map, and for the smallest map.
const (
	itemBytes  = 16
	entryBytes = 64
	mapBytes   = 256
)

// printedByte is the most that fmt writes for one byte of a file.
const printedByte = 4

// scale estimates the size of values once written out. It gives up at its limits,
// so it also ends on cycles and on one value that is shared a billion times.
type scale struct {
	maxBytes, maxDepth int
	// escaped counts text as an encoder writes it. keyed repeats the path in each table, as TOML does.
	escaped, keyed bool

	bytes, items, maps int
	tooDeep            bool
}

func (s *scale) full() bool { return s.tooDeep || s.bytes > s.maxBytes || s.items > MaxItems }

func (s *scale) memory() int { return s.bytes + s.maps*mapBytes }

// add weighs a value that is written after margin bytes of indentation.
func (s *scale) add(value any, depth, margin int) {
	s.items++
	s.bytes += itemBytes + margin
	if s.tooDeep = s.tooDeep || depth > s.maxDepth; s.full() {
		return
	}
	switch v := value.(type) {
	case nil, bool, int, int64, float64:
	case string:
		s.addText(v, margin)
	case []any:
		for i := 0; i < len(v) && !s.full(); i++ {
			s.add(v[i], depth+1, margin+2)
		}
	case map[string]any:
		s.maps++
		for key, item := range v {
			if s.addEntry(key, item, depth, margin); s.full() {
				return
			}
		}
	default:
		s.addOther(reflect.ValueOf(value), depth, margin)
	}
}

func (s *scale) addEntry(key string, item any, depth, margin int) {
	s.addText(key, margin)
	if s.keyed {
		margin += len(key)
	}
	s.add(item, depth+1, margin+2)
}

func (s *scale) addOther(value reflect.Value, depth, margin int) {
	switch value.Kind() {
	case reflect.String:
		s.addText(value.String(), margin)
	case reflect.Pointer:
		if !value.IsNil() {
			s.addOther(value.Elem(), depth, margin)
		}
	case reflect.Slice:
		if value.Type().Elem().Kind() == reflect.Uint8 {
			s.bytes += printedByte * value.Len()
			return
		}
		for i := 0; i < value.Len() && !s.full(); i++ {
			s.add(value.Index(i).Interface(), depth+1, margin+2)
		}
	case reflect.Map:
		s.maps++
		for entries := value.MapRange(); entries.Next() && !s.full(); {
			s.addEntry(entries.Key().String(), entries.Value().Interface(), depth, margin)
		}
	case reflect.Struct:
		for i := range value.NumField() {
			if field := value.Field(i); field.CanInterface() {
				s.add(field.Interface(), depth+1, margin+2)
			}
		}
	default:
	}
}

func (s *scale) addText(text string, margin int) {
	if s.bytes += len(text); !s.escaped || s.full() {
		return
	}
	// Past this column, YAML breaks the line at every space.
	const foldedAt = 80
	for i := range len(text) {
		switch c := text[i]; {
		case c == '\n', c == ' ' && margin > foldedAt:
			s.bytes += margin + 1
		case c < ' ', c == '<', c == '>', c == '&':
			s.bytes += len(`u0000`)
		case c > '~':
			s.bytes += 2
		}
	}
}

// Memory estimates what a copy of parsed data takes.
func Memory(value any) int {
	s := scale{maxBytes: math.MaxInt, maxDepth: math.MaxInt}
	if s.add(value, 0, 0); s.full() {
		return math.MaxInt32
	}
	return s.memory()
}

// addShell weighs a container without what it holds.
func (s *scale) addShell(value any) {
	s.items++
	if v := reflect.ValueOf(value); v.Kind() == reflect.Slice || v.Kind() == reflect.Map {
		s.items += v.Len()
		s.bytes += itemBytes * v.Len()
	}
}

// shell returns the memory of a text, or of a container without what it holds.
func shell(value any) int {
	switch v := reflect.ValueOf(value); v.Kind() {
	case reflect.String:
		return v.Len()
	case reflect.Slice:
		return v.Len() * int(v.Type().Elem().Size())
	case reflect.Map:
		return mapBytes + entryBytes*v.Len()
	default:
		return 0
	}
}

func length(value any) int {
	switch v := reflect.ValueOf(value); v.Kind() {
	case reflect.Slice, reflect.Map, reflect.String:
		return v.Len()
	default:
		return 0
	}
}
