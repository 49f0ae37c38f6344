// Package notify delivers the notifications that Sync leaves in the outbox: to
// the app as Standard Webhooks, and to the customer by email. It runs apart from
// Sync, so a slow or dead destination never delays access.
package notify

import (
	"cmp"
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
	// sendTimeout bounds one delivery.
	sendTimeout = 10 * time.Second
	// budget is how long one pass starts new deliveries for. It ends before the next pass is due.
	budget = 40 * time.Second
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
	// Workers is how many deliveries are under way at once.
	Workers int
}

// Deliver tries each notification that is due, unless another pass is doing so.
func (o *Outbox) Deliver(ctx context.Context) (err error) {
	began := o.Now()
	due := o.Store.List(ctx, record.Range{List: record.Outbox, Before: record.Sortable(entitlement.At(began) + 1)})
	lease := record.NewOutboxLease()
	defer func() {
		if lease.Until != 0 {
			lease.Until = 0
			err = errors.Join(err, o.Store.Commit(context.WithoutCancel(ctx), record.Put(lease)))
		}
	}()
	spent := func() bool { return o.Now().Sub(began) > budget }

	var failure error
	for page, err := range record.Pages[record.Notification](ctx, o.Store, due) {
		if err != nil || spent() {
			return errors.Join(failure, err)
		}
		if lease.Until == 0 && len(page.Records) > 0 {
			if taken, err := o.take(ctx, lease); !taken {
				return err
			}
		}
		var group errgroup.Group
		group.SetLimit(max(o.Workers, 1))
		for _, listed := range page.Records {
			group.Go(func() error {
				// The wait for a free worker counts towards the budget.
				if spent() {
					return nil
				}
				return o.deliver(ctx, listed.Key)
			})
		}
		failure = cmp.Or(failure, group.Wait())
	}
	return failure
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

// deliver reads the notification again, now that the lease is held: the pass before may have just sent it.
func (o *Outbox) deliver(ctx context.Context, key record.Key) error {
	now := entitlement.At(o.Now())
	n, err := record.Fetch(ctx, o.Store, &record.Notification{Meta: record.Meta{Key: key}})
	if err != nil || !n.Exists() || n.Due > now {
		return err
	}
	err = errSwitchedOff
	if sender, on := o.Senders[n.Channel]; on {
		sendCtx, cancel := context.WithTimeout(ctx, sendTimeout)
		defer cancel()
		err = sender.Send(sendCtx, n)
	}
	if err == nil {
		return o.Store.Commit(ctx, record.Delete(n))
	}
	giveUp := n.Channel == record.ToCustomer && now > n.Created.Add(emailPatience)
	o.Log.WarnContext(ctx, "a notification was not delivered", "id", n.ID, "channel", n.Channel, "giving_up", giveUp, "error", err)
	if giveUp {
		return o.Store.Commit(ctx, record.Delete(n))
	}
	n.Attempts++
	n.Due, n.Reason = now.Add(backoff(n.Attempts)), err.Error()
	// A conflict means that its account has been erased.
	if err := o.Store.Commit(ctx, record.Put(n)); !errors.Is(err, record.ErrConflict) {
		return err
	}
	return nil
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
		if err := o.Store.Commit(ctx, record.Delete(n)); err != nil {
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
