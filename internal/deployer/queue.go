package deployer

import (
	"container/heap"
	"slices"
	"time"
)

type priority int

const (
	background priority = iota
	urgent
	priorities
)

// urgentStreak is how many urgent jobs may start before a background job gets its turn.
const urgentStreak = 7

// ticket is a job's place in the queue, and then its claim on a slot.
type ticket[K comparable] struct {
	key              K
	serial           uint64
	since            time.Time
	priority         priority
	cluster, profile *share[K]

	line  *line[K] // where it waits
	index int      // its place in line
}

// share is the part of the pool that one cluster or one profile may fill.
type share[K comparable] struct {
	name           string
	limit, running int
	tickets        int // queued or running; the share is dropped at zero
	lines          [priorities]line[K]
	hasTurn        [priorities]bool
}

func (s *share[K]) full() bool { return s.running >= s.limit }

// queue decides which job starts next.
//
// A ticket waits in the line of one of its two shares, at first its profile's.
// Shares with room take turns. A ticket that comes up while its other share is
// full moves to that share's line, and costs nothing until there is room. So no
// slot idles while a job could use it, and no step scans the whole queue.
type queue[K comparable] struct {
	perCluster, perProfile int
	clusters, profiles     map[string]*share[K]
	turns                  [priorities][]*share[K]
	serial                 uint64
	streak                 int
	waiting, running       int
}

func newQueue[K comparable](perCluster, perProfile int) *queue[K] {
	return &queue[K]{
		perCluster: perCluster, perProfile: perProfile,
		clusters: map[string]*share[K]{}, profiles: map[string]*share[K]{},
	}
}

func (q *queue[K]) push(key K, cluster, profile string, isUrgent bool, now time.Time) *ticket[K] {
	q.serial++
	q.waiting++
	t := &ticket[K]{
		key: key, serial: q.serial, since: now,
		cluster: join(q.clusters, cluster, q.perCluster),
		profile: join(q.profiles, profile, q.perProfile),
	}
	if isUrgent {
		t.priority = urgent
	}
	q.lineUp(t, t.profile)
	return t
}

// promote makes a waiting ticket urgent.
func (q *queue[K]) promote(t *ticket[K]) {
	if t.priority != urgent {
		heap.Remove(t.line, t.index)
		t.priority = urgent
		q.lineUp(t, t.profile)
	}
}

// remove drops a waiting ticket.
func (q *queue[K]) remove(t *ticket[K]) {
	heap.Remove(t.line, t.index)
	q.waiting--
	q.leave(t)
}

// pop returns the ticket that starts next, now counted as running, or nil.
func (q *queue[K]) pop() *ticket[K] {
	order := [...]priority{urgent, background}
	if q.streak >= urgentStreak {
		slices.Reverse(order[:])
	}
	for _, p := range order {
		t := q.next(p)
		if t == nil {
			continue
		}
		if q.streak++; p == background {
			q.streak = 0
		}
		q.waiting--
		q.running++
		t.cluster.running++
		t.profile.running++
		return t
	}
	return nil
}

// release frees the slot of a ticket that pop returned.
func (q *queue[K]) release(t *ticket[K]) {
	q.running--
	for _, s := range [...]*share[K]{t.cluster, t.profile} {
		s.running--
		q.offerTurn(s, urgent)
		q.offerTurn(s, background)
	}
	q.leave(t)
}

func (q *queue[K]) next(p priority) *ticket[K] {
	for len(q.turns[p]) > 0 {
		s := q.turns[p][0]
		q.turns[p] = q.turns[p][1:]
		s.hasTurn[p] = false
		if t := q.takeFrom(s, p); t != nil {
			q.offerTurn(s, p)
			return t
		}
	}
	return nil
}

func (q *queue[K]) takeFrom(s *share[K], p priority) *ticket[K] {
	for line := &s.lines[p]; !s.full() && line.Len() > 0; {
		t := (*line)[0]
		heap.Pop(line)
		switch {
		case t.cluster.full():
			q.lineUp(t, t.cluster)
		case t.profile.full():
			q.lineUp(t, t.profile)
		default:
			return t
		}
	}
	return nil
}

func (q *queue[K]) lineUp(t *ticket[K], s *share[K]) {
	t.line = &s.lines[t.priority]
	heap.Push(t.line, t)
	q.offerTurn(s, t.priority)
}

func (q *queue[K]) offerTurn(s *share[K], p priority) {
	if !s.hasTurn[p] && !s.full() && s.lines[p].Len() > 0 {
		s.hasTurn[p] = true
		q.turns[p] = append(q.turns[p], s)
	}
}

func join[K comparable](shares map[string]*share[K], name string, limit int) *share[K] {
	s := shares[name]
	if s == nil {
		s = &share[K]{name: name, limit: limit}
		shares[name] = s
	}
	s.tickets++
	return s
}

func (q *queue[K]) leave(t *ticket[K]) {
	if t.cluster.tickets--; t.cluster.tickets == 0 {
		delete(q.clusters, t.cluster.name)
	}
	if t.profile.tickets--; t.profile.tickets == 0 {
		delete(q.profiles, t.profile.name)
	}
}

// line is a heap with the oldest ticket first, so moving between lines costs no seniority.
type line[K comparable] []*ticket[K]

func (l *line[K]) Len() int           { return len(*l) }
func (l *line[K]) Less(i, j int) bool { return (*l)[i].serial < (*l)[j].serial }

func (l *line[K]) Swap(i, j int) {
	tickets := *l
	tickets[i], tickets[j] = tickets[j], tickets[i]
	tickets[i].index, tickets[j].index = i, j
}

func (l *line[K]) Push(item any) {
	t := item.(*ticket[K])
	t.index = len(*l)
	*l = append(*l, t)
}

func (l *line[K]) Pop() any {
	last := len(*l) - 1
	t := (*l)[last]
	*l = slices.Delete(*l, last, last+1)
	return t
}
