package source

import (
	"context"
	"math"
	"net/http"
	"net/url"
	"runtime/debug"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/sets"
)

const (
	// How old an index may be for a retry and for a range. Within these, charts share one fetch.
	indexAgeForRetry = firstRetry
	indexAgeForRange = time.Minute
	anyIndexAge      = time.Duration(math.MaxInt64)

	// An index that holds more than trimIndexBytes is cut down, after trimIndexAfter, to the charts that are in use.
	trimIndexBytes = 1 << 20
	trimIndexAfter = 30 * time.Second
)

// indexRequest is the cache key of an index.
type indexRequest struct {
	url    string
	access Access
}

// lookUp finds a chart version in its repository's index.
func (c *Cache) lookUp(ctx context.Context, repository *url.URL, request ChartRequest, try attempt) (listing, error) {
	maxAge := anyIndexAge
	if try.retry {
		maxAge = indexAgeForRetry
	} else if !isExact(request.Version) {
		maxAge = indexAgeForRange
	}
	r := route{access: request.Access, home: repository}
	held, age := c.heldIndex(r, request.Name)
	if held != nil && held.index.covers(request.Name) && age < maxAge {
		// The first miss is no failure: the version may be newer than our copy.
		if listed, err := held.index.find(request.Name, request.Version); err == nil || try.retry {
			return listed, err
		}
	}
	fetched, err := c.refreshIndex(ctx, r, request.Name, held)
	for err == nil && !fetched.index.covers(request.Name) {
		// It shared the fetch of another chart, for which the trimmed index would do.
		fetched, err = c.refreshIndex(ctx, r, request.Name, fetched)
	}
	if err != nil {
		return listing{}, err
	}
	return fetched.index.find(request.Name, request.Version)
}

func (r route) indexURL() *url.URL { return r.home.JoinPath("index.yaml") }

func (r route) indexKey() key {
	return keyOf(indexRequest{url: r.indexURL().String(), access: r.access})
}

// indexEntry returns an entry with no readers, whose time of use is that of the index's fetch.
func (c *Cache) indexEntry(k key, chart string) *entry {
	if c.entries[k] == nil {
		c.entries[k] = &entry{key: k, used: c.options.Clock.Now(), asked: sets.New[string]()}
	}
	c.entries[k].asked.Insert(chart)
	return c.entries[k]
}

func (c *Cache) heldIndex(r route, chart string) (*content, time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.indexEntry(r.indexKey(), chart)
	if e.content == nil {
		return nil, 0
	}
	c.recent.MoveToFront(e.element)
	return e.content, c.options.Clock.Since(e.used)
}

func (c *Cache) holdIndex(k key, chart string, fetched *content) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.indexEntry(k, chart)
	e.used = c.options.Clock.Now()
	if fetched.index.only == nil && fetched.size > trimIndexBytes && e.due.IsZero() {
		e.due = e.used.Add(trimIndexAfter)
		c.reschedule()
	}
	c.hold(e, fetched)
	c.evict()
}

// trimIndex is called with the lock held.
func (c *Cache) trimIndex(e *entry, background *errgroup.Group) {
	if e.due = (time.Time{}); e.content == nil || e.content.index.only != nil {
		return
	}
	kept := e.content.index.trimmed(e.asked)
	c.hold(e, &content{index: kept, origin: e.content.origin, size: kept.size})
	// An idle process would take many minutes to hand the memory back.
	background.Go(func() error { debug.FreeOSMemory(); return nil })
}

// refreshIndex replaces the stale index, unless another fetch is doing so or has just done so.
func (c *Cache) refreshIndex(ctx context.Context, r route, chart string, stale *content) (*content, error) {
	k := r.indexKey()
	shared, err, _ := c.indexes.Do(string(k[:]), func() (any, error) {
		held, _ := c.heldIndex(r, chart)
		if held != nil && !held.index.covers(chart) {
			held = nil
		}
		if held != nil && held != stale && held.index.only == nil {
			return held, nil
		}
		fetched, err := c.connect(ctx, r, func(ctx context.Context, client *http.Client) (*content, error) {
			return downloadIndex(ctx, client, r.indexURL(), held)
		})
		if err == nil {
			c.holdIndex(k, chart, fetched)
		}
		return fetched, err
	})
	return shared.(*content), err
}

func downloadIndex(ctx context.Context, client *http.Client, location *url.URL, held *content) (*content, error) {
	var etag string
	if held != nil {
		etag = held.origin
	}
	response, err := get(ctx, client, location, etag, true)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode == http.StatusNotModified {
		return held, nil
	}
	over := tooLarge("index.yaml", MaxIndexBytes)
	if response.ContentLength > MaxIndexBytes {
		return nil, over
	}
	parsed, err := parseIndex(&cappedReader{reader: response.Body, left: MaxIndexBytes, over: over})
	if err != nil {
		return nil, err
	}
	return &content{index: parsed, origin: response.Header.Get("ETag"), size: parsed.size}, nil
}
