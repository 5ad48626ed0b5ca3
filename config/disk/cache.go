package disk

import (
	"sync"

	"tg/util"
)

// A Cache holds values that are made from files, for one run. A value stays only while each
// read that went into it gives the same answer. The zero Cache is ready for concurrent use.
//
// Answers are compared by content. A file's size and times would miss a
// rewrite that falls within one tick of the system's clock.
type Cache[K comparable, V any] struct {
	entries util.Once[K, *entry[V]]
}

type entry[V any] struct {
	// mu is held while the value is made or checked, so that each is done once.
	mu    sync.Mutex
	value V
	// log is nil while there is no value.
	log *readLog
	// epoch is the last one in which the reads are known to hold.
	epoch int64
}

// Get returns the value for key, and calls build if there is none or it is stale.
//
// build must read only through the Files that it is given, and must not ask for the same key.
// The value may keep those Files: later reads through them count too. If build
// reports false, the value is returned but not kept.
func (c *Cache[K, V]) Get(files *Files, key K, build func(*Files) (V, bool)) V {
	e, _ := c.entries.Do(key, func() (*entry[V], error) { return &entry[V]{}, nil })
	e.mu.Lock()
	defer e.mu.Unlock()
	epoch := files.epoch()
	log := e.log
	if log == nil || e.epoch != epoch && !log.holds() {
		log = &readLog{}
		value, keep := build(&Files{run: files.run, log: log})
		e.value, e.log = value, log
		if !keep {
			e.log = nil
			c.entries.Forget(key)
		}
	}
	e.epoch = epoch
	if files.log != nil { // The caller is building a value of its own from this one.
		files.log.add(log.holds)
	}
	return e.value
}

// A readLog holds one check for each read, which reports whether the read still gives the same answer.
type readLog struct {
	mu     sync.Mutex
	checks []func() bool
}

func (l *readLog) add(check func() bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.checks = append(l.checks, check)
}

func (l *readLog) holds() bool {
	l.mu.Lock()
	checks := l.checks
	l.mu.Unlock()
	for _, check := range checks {
		if !check() {
			return false
		}
	}
	return true
}

// observe calls read, and records it if f has a log.
func observe[T any](f *Files, read func() (T, error), hash func(T) uint64) (T, error) {
	answer, err := read()
	record(f, answer, err, read, hash)
	return answer, err
}

func record[T any](f *Files, answer T, err error, read func() (T, error), hash func(T) uint64) {
	if f == nil || f.log == nil {
		return
	}
	sum, failed := hash(answer), err != nil
	f.log.add(func() bool {
		again, err := read()
		return (err != nil) == failed && hash(again) == sum
	})
}
