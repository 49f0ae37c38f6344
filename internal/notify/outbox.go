// Package notify delivers the notifications that Sync leaves in the outbox: to
// the app as Standard Webhooks, and to the customer by email. It runs apart from
// Sync, so a slow or dead destination never delays access.
package notify

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

const (
	// sendTimeout bounds one delivery by a pass.
	sendTimeout = 10 * time.Second
	// budget is how long one pass starts new deliveries for. It ends before the next pass is due.
	budget = 40 * time.Second
	// maxPerPass is more than one channel can deliver within the budget.
	maxPerPass = 20000
	// leaseLength outlasts a pass, so that only a killed one ever lets it run out.
	leaseLength = 90 * time.Second
	// emailPatience is when an email is too late to be of use. The app's notifications are never given up.
	emailPatience = 3 * entitlement.Day
)

var errSwitchedOff = errors.New("its channel is switched off")

// backoff is the wait after the n-th failed attempt.
func backoff(n int) time.Duration {
	steps := [...]time.Duration{5 * time.Second, 30 * time.Second, 2 * time.Minute, 5 * time.Minute, 15 * time.Minute, 30 * time.Minute}
	return steps[min(n, len(steps))-1]
}

// Sender delivers to one channel. A nil error means that the notification need not be tried again.
type Sender interface {
	Send(ctx context.Context, n *record.Notification) error
}

// Outbox delivers notifications at least once each.
type Outbox struct {
	Store record.Store
	// Senders holds the channels that are switched on. A notification for another waits, since that may be a mistake.
	Senders map[record.Channel]Sender
	Now     func() time.Time
	Log     *slog.Logger
	// Workers is how many deliveries are under way at once, on each channel.
	Workers int
	// Dispatched is set if the app's notifications are also put on a queue, which has the first turn at each.
	Dispatched bool
}

// Deliver tries each notification that is due, unless another pass is doing so. Neither channel waits for the other.
func (o *Outbox) Deliver(ctx context.Context) (err error) {
	began := o.Now()
	due, err := o.due(ctx, entitlement.At(began))
	if err != nil || len(due) == 0 {
		return err
	}
	lease := record.NewOutboxLease()
	if taken, err := o.take(ctx, lease); !taken {
		return err
	}
	defer func() {
		lease.Until = 0
		err = errors.Join(err, o.Store.Commit(context.WithoutCancel(ctx), record.Put(lease)))
	}()
	channels := []record.Channel{record.ToCustomer, record.ToApp}
	return inParallel(o.Workers, channels, func(channel record.Channel) error {
		return inParallel(o.Workers, due[channel], func(key record.Key) error {
			if o.Now().Sub(began) > budget {
				return nil
			}
			return o.deliver(ctx, key, sendTimeout, o.isPassTurn)
		})
	})
}

// inParallel calls fn for every item, whatever fails, and returns the first failure.
func inParallel[T any](workers int, items []T, fn func(T) error) error {
	var group errgroup.Group
	group.SetLimit(max(workers, 1))
	for _, item := range items {
		group.Go(func() error { return fn(item) })
	}
	return group.Wait()
}

// due lists each channel's notifications that are due, the longest due first.
func (o *Outbox) due(ctx context.Context, now record.Time) (map[record.Channel][]record.Key, error) {
	due := map[record.Channel][]record.Key{}
	for entry, err := range o.Store.List(ctx, record.Range{List: record.Outbox, Before: record.Sortable(now + 1)}) {
		if err != nil {
			return nil, fmt.Errorf("list the notifications that are due: %w", err)
		}
		if channel := record.ChannelOf(entry.Key); len(due[channel]) < maxPerPass {
			due[channel] = append(due[channel], entry.Key)
		}
	}
	return due, nil
}

// take gets the lease if it is free. If not, it leaves lease.Until zero.
func (o *Outbox) take(ctx context.Context, lease *record.Lease) (bool, error) {
	now := entitlement.At(o.Now())
	err := o.Store.Get(ctx, lease)
	taken := err == nil && lease.Until <= now
	if taken {
		lease.Until = now.Add(leaseLength)
		err = o.Store.Commit(ctx, record.Put(lease))
	}
	if !taken || err != nil {
		lease.Until = 0
	}
	if errors.Is(err, record.ErrConflict) {
		return false, nil
	}
	return taken && err == nil, err
}

// deliver reads a notification, which may have just been sent, and tries it if it is due and it is the caller's turn.
func (o *Outbox) deliver(ctx context.Context, key record.Key, timeout time.Duration, isTurn func(*record.Notification, record.Time) bool) error {
	now := entitlement.At(o.Now())
	n, err := record.Fetch(ctx, o.Store, &record.Notification{Meta: record.Meta{Key: key}})
	if err != nil || !n.Exists() || n.Due > now || !isTurn(n, now) {
		return err
	}
	err = errSwitchedOff
	if sender, on := o.Senders[n.Channel]; on {
		sendCtx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		err = sender.Send(sendCtx, n)
	}
	if err == nil {
		return o.remove(ctx, n)
	}
	giveUp := n.Channel == record.ToCustomer && now > n.Created.Add(emailPatience)
	o.Log.WarnContext(ctx, "a notification was not delivered", "id", n.ID, "channel", n.Channel, "giving_up", giveUp, "error", err)
	if giveUp {
		return o.remove(ctx, n)
	}
	n.Attempts++
	n.Due, n.Reason = now.Add(backoff(n.Attempts)), err.Error()
	// A conflict means that its account has been erased.
	if err := o.Store.Commit(ctx, record.Put(n)); !errors.Is(err, record.ErrConflict) {
		return err
	}
	return nil
}

// remove deletes a notification. The delete has no condition, but can meet another process's transaction.
func (o *Outbox) remove(ctx context.Context, n *record.Notification) error {
	return record.Retry(func() error { return o.Store.Commit(ctx, record.Delete(n)) })
}

// DiscardSwitchedOff deletes the notifications that wait for a channel that is off, and counts them.
func (o *Outbox) DiscardSwitchedOff(ctx context.Context) (discarded int, err error) {
	for n, err := range record.Each[record.Notification](ctx, o.Store, o.Store.List(ctx, record.Range{List: record.Outbox})) {
		if err != nil {
			return discarded, fmt.Errorf("list the waiting notifications: %w", err)
		}
		if _, on := o.Senders[n.Channel]; on {
			continue
		}
		if err := o.remove(ctx, n); err != nil {
			return discarded, fmt.Errorf("discard the notification %s: %w", n.ID, err)
		}
		discarded++
	}
	return discarded, nil
}

// Waiting lists the notifications that are next to be tried.
func (o *Outbox) Waiting(ctx context.Context, limit int) ([]*record.Notification, error) {
	return record.Collect[record.Notification](ctx, o.Store, o.Store.List(ctx, record.Range{List: record.Outbox}), limit)
}
