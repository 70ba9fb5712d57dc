package migrate

import (
	"context"
	"sync"
	"time"
)

const (
	minInFlight   = 1
	startInFlight = 8
	maxInFlight   = 64
	// maxBytesInFlight keeps large objects from filling the memory of unjam, or of the API server.
	maxBytesInFlight = 8 << 20

	// queueing is how much slower than at their best writes may get. Beyond that they are taken to be waiting in a
	// queue, in which other clients' requests wait too.
	queueing = 50 * time.Millisecond
)

// pace sets how many objects are rewritten at once: more while the server answers as fast as ever, fewer when it slows
// down, and half as many when it answers 429.
type pace struct {
	// freed wakes the one goroutine that calls acquire.
	freed chan struct{}

	mutex           sync.Mutex
	limit           int
	inFlight, bytes int
	pausedUntil     time.Time
	// best is the lowest mean latency of any round, which is as many writes as the limit.
	best, roundTotal time.Duration
	roundWrites      int
}

func newPace() *pace {
	return &pace{limit: startInFlight, freed: make(chan struct{}, 1)}
}

// acquire waits until there is room for an object of the given size.
func (p *pace) acquire(ctx context.Context, bytes int) error {
	for !p.tryAcquire(bytes) {
		select {
		case <-p.freed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

func (p *pace) tryAcquire(bytes int) bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.inFlight > 0 && (p.inFlight >= p.limit || p.bytes+bytes > maxBytesInFlight) {
		return false
	}
	p.inFlight++
	p.bytes += bytes
	return true
}

func (p *pace) release(bytes int) {
	p.mutex.Lock()
	p.inFlight--
	p.bytes -= bytes
	p.mutex.Unlock()
	select {
	case p.freed <- struct{}{}:
	default:
	}
}

// answered records how long a write took.
func (p *pace) answered(latency time.Duration) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.roundTotal += latency
	if p.roundWrites++; p.roundWrites < p.limit {
		return
	}
	mean := p.roundTotal / time.Duration(p.roundWrites)
	p.roundTotal, p.roundWrites = 0, 0
	// A write that is slow all by itself waits behind no other of ours: the objects got larger, or a webhook slower.
	if p.best == 0 || mean < p.best || p.limit == minInFlight {
		p.best = mean
	}
	if mean > p.best+max(queueing, p.best/2) {
		p.limit = max(p.limit*3/4, minInFlight)
	} else {
		p.limit = min(p.limit+max(p.limit/4, 1), maxInFlight)
	}
}

// throttled records a 429. The writes that were in flight together count as one.
func (p *pace) throttled(now time.Time, retryAfter time.Duration) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if !now.Before(p.pausedUntil) {
		p.limit, p.roundTotal, p.roundWrites = max(p.limit/2, minInFlight), 0, 0
	}
	if until := now.Add(retryAfter); until.After(p.pausedUntil) {
		p.pausedUntil = until
	}
}

// pause returns how much longer the server has asked to be left alone.
func (p *pace) pause(now time.Time) time.Duration {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.pausedUntil.Sub(now)
}
