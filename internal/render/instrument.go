package render

import (
	"maps"
	"slices"
	"text/template/parse"

	"github.com/davit-dev/davit/internal/render/budget"
)

// text/template cannot be interrupted, but it stops when a write fails. So each
// loop body and each template gets a text node that holds one of these marks.
// run.Write knows them by address, counts them and writes nothing.
var (
	markTurn  = []byte{'t'}
	markEnter = []byte{'e'}
	markLeave = []byte{'l'}
)

// boundedName is the function that checks the size of a value and passes it on.
const boundedName = "_bounded"

// With these functions a value can grow without being a function's result: by
// a change to a map that it holds, or through the methods of a time.
var growers = []string{
	"set", "merge", "mustMerge", "mergeOverwrite", "mustMergeOverwrite", "setField", "chainSetField",
	"now", "toDate", "mustToDate", "semver",
}

// prepare notes what the template uses, and plants the checks that bound it.
func (t *Template) prepare() error {
	s := &survey{Template: t}
	for _, name := range slices.Sorted(maps.Keys(t.trees)) {
		root := t.trees[name].Root
		s.walk(root, true, 0)
		root.Nodes = slices.Concat([]parse.Node{mark(markEnter)}, root.Nodes, []parse.Node{mark(markLeave)})
	}
	if s.tooDeep {
		return budget.Exceededf("the template nests deeper than %d levels", MaxNesting)
	}
	if t.Calls(growers...) {
		t.functions[boundedName] = true
		for _, pipe := range s.pipes {
			boundPipe(pipe)
		}
	}
	return nil
}

type survey struct {
	*Template
	pipes   []*parse.PipeNode
	tooDeep bool
}

// walk visits node. atRoot says that dot may be the root object there.
func (s *survey) walk(node parse.Node, atRoot bool, depth int) {
	if depth > MaxNesting {
		s.tooDeep = true
		return
	}
	switch n := node.(type) {
	case *parse.ListNode:
		for _, child := range n.Nodes {
			s.walk(child, atRoot, depth)
		}
	case *parse.ActionNode:
		s.walk(n.Pipe, atRoot, depth)
	case *parse.IfNode:
		s.branch(&n.BranchNode, atRoot, atRoot, depth)
	case *parse.WithNode:
		s.branch(&n.BranchNode, atRoot, false, depth)
	case *parse.RangeNode:
		s.branch(&n.BranchNode, atRoot, false, depth)
		n.List.Nodes = slices.Insert(n.List.Nodes, 0, mark(markTurn))
	case *parse.TemplateNode:
		// Handing on the root reads none of it: the callee is surveyed as if at the root.
		if n.Pipe != nil && !isBareRoot(n.Pipe) {
			s.walk(n.Pipe, atRoot, depth)
		}
	case *parse.PipeNode:
		s.pipes = append(s.pipes, n)
		for _, command := range n.Cmds {
			for _, arg := range command.Args {
				s.walk(arg, atRoot, depth+1)
			}
		}
	case *parse.ChainNode:
		s.walk(n.Node, atRoot, depth+1)
	default:
		s.leaf(node, atRoot)
	}
}

func (s *survey) branch(n *parse.BranchNode, atRoot, bodyAtRoot bool, depth int) {
	s.walk(n.Pipe, atRoot, depth)
	s.walk(n.List, bodyAtRoot, depth+1)
	if n.ElseList != nil {
		s.walk(n.ElseList, atRoot, depth+1)
	}
}

func (s *survey) leaf(node parse.Node, atRoot bool) {
	switch n := node.(type) {
	case *parse.IdentifierNode:
		s.functions[n.Ident] = true
	case *parse.DotNode:
		s.wholeRoot = s.wholeRoot || atRoot
	case *parse.FieldNode:
		if atRoot {
			s.paths = append(s.paths, n.Ident)
		}
	case *parse.VariableNode:
		switch {
		case n.Ident[0] != "$":
		case len(n.Ident) == 1:
			s.wholeRoot = true
		default:
			s.paths = append(s.paths, n.Ident[1:])
		}
	}
}

func isBareRoot(pipe *parse.PipeNode) bool {
	if len(pipe.Decl) > 0 || len(pipe.Cmds) != 1 || len(pipe.Cmds[0].Args) != 1 {
		return false
	}
	switch arg := pipe.Cmds[0].Args[0].(type) {
	case *parse.DotNode:
		return true
	case *parse.VariableNode:
		return slices.Equal(arg.Ident, []string{"$"})
	}
	return false
}

func mark(text []byte) parse.Node {
	return &parse.TextNode{NodeType: parse.NodeText, Text: text}
}

// boundPipe checks the result of each command, and the operands of eq and ne,
// which print them in full when they cannot compare them.
func boundPipe(pipe *parse.PipeNode) {
	commands := make([]*parse.CommandNode, 0, 2*len(pipe.Cmds))
	for _, command := range pipe.Cmds {
		if name, ok := command.Args[0].(*parse.IdentifierNode); ok && (name.Ident == "eq" || name.Ident == "ne") {
			for i, arg := range command.Args[1:] {
				check := boundedCommand(command.Pos, arg)
				command.Args[i+1] = &parse.PipeNode{NodeType: parse.NodePipe, Pos: command.Pos, Cmds: []*parse.CommandNode{check}}
			}
		}
		commands = append(commands, command, boundedCommand(command.Pos))
	}
	pipe.Cmds = commands
}

func boundedCommand(pos parse.Pos, args ...parse.Node) *parse.CommandNode {
	name := parse.NewIdentifier(boundedName).SetPos(pos)
	return &parse.CommandNode{NodeType: parse.NodeCommand, Pos: pos, Args: append([]parse.Node{name}, args...)}
}
