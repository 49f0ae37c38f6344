package walk

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/migrate"
	"github.com/paidup-dev/paidup/internal/record"
)

// generated is a table of format 1 with one subscription to each account. It makes each record up when it
// is read and drops what is written, so that the heap holds only what the walk and the engine keep.
type generated struct {
	record.Store
	accounts int
	writes   atomic.Int64
}

const (
	period  = `"start":"2027-01-01T00:00:00Z","end":"2027-02-01T00:00:00Z"`
	anItem  = `[{"price":"price_1","product":"prod_1","quantity":1}]`
	account = `{"id":"user_N","version":1,"sources":[{"id":"sub_N","rule":"period_paid","until":"2027-02-04T00:00:00Z","holdings":[{"plan":"prod_1","quantity":1}]}]}`
)

var bodies = map[string]string{
	"schedule":    `{"installed":"2027-01-01T00:00:00Z"}`,
	"entitlement": account,
	"customer":    `{"id":"cus_N","purchases":["sub_N"],"named":"user_N"}`,
	"subscription": `{"id":"sub_N","customer":"cus_N","created":"2027-01-01T00:00:00Z","names":{"customer":"user_N","checkout":{}},
		"owner":{"account":"user_N","basis":"customer_metadata"},"subscription":{"status":"active",` + period + `,"items":` + anItem + `,
		"invoices":[{"id":"in_N","state":"paid","reason":"first","amount":900,` + period + `,"lines":` + anItem + `}]}}`,
}

func (g *generated) Get(_ context.Context, records ...record.Record) error {
	for _, r := range records {
		key := r.Header().Key
		template, stored := bodies[key.Sort]
		if !stored {
			continue
		}
		_, n, _ := strings.Cut(key.Partition, "_")
		body, err := migrate.Body(key.Partition, key.Sort, 1, []byte(strings.ReplaceAll(template, "_N", "_"+n)))
		if err == nil {
			r.Header().Rev, err = 1, json.Unmarshal(body, r)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (g *generated) Commit(_ context.Context, writes ...record.Write) error {
	g.writes.Add(int64(len(writes)))
	return nil
}

func (g *generated) List(_ context.Context, r record.Range) iter.Seq2[record.Entry, error] {
	keyOf := map[record.List]func(n string) record.Key{
		record.Accounts:  func(n string) record.Key { return record.NewAccount(entitlement.AccountID("user_" + n)).Key },
		record.Customers: func(n string) record.Key { return record.NewCustomer("cus_" + n).Key },
		record.Purchases: func(n string) record.Key { return record.NewPurchase("sub_" + n).Key },
	}[r.List]
	return func(yield func(record.Entry, error) bool) {
		after, _ := strconv.Atoi(r.After) // Zero at the start.
		for i := after + 1; keyOf != nil && i <= g.accounts; i++ {
			if n := strconv.Itoa(i); !yield(record.Entry{Key: keyOf(n), Cursor: n}, nil) {
				return
			}
		}
	}
}

// unchanged is a Stripe that says of each subscription what the table does, and lists nothing.
type unchanged struct {
	engine.Billing
	table *generated
	reads atomic.Int64
}

func (s *unchanged) Read(ctx context.Context, q billing.Query) (billing.Reading, error) {
	s.reads.Add(1)
	p, err := record.Fetch(ctx, s.table, record.NewPurchase(q.Purchase))
	return billing.Reading{Facts: p.Facts}, err
}

func (*unchanged) Checkouts(context.Context, billing.Window, string) (none billing.Page[billing.ListedSession], _ error) {
	return none, nil
}

func (*unchanged) Charges(context.Context, entitlement.Time, string) (none billing.Page[billing.ListedCharge], _ error) {
	return none, nil
}

// BenchmarkMemory reports the most that is live on the heap after any tenth page of a whole walk.
func BenchmarkMemory(b *testing.B) {
	for _, accounts := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(accounts, " accounts"), func(b *testing.B) {
			now := func() time.Time { return time.Date(2027, time.January, 15, 0, 0, 0, 0, time.UTC) }
			table := &generated{accounts: accounts}
			stripe, reader := &unchanged{table: table}, engine.NewReader(table, now, 0)
			writer := engine.NewWriter(reader, nil)
			w := Walker{Store: table, Now: now, Reader: reader, Writer: writer, Syncer: engine.NewSyncer(writer, stripe), Stripe: stripe, Workers: 10}
			var pages, peak uint64
			measure := func(record.Upgrade) {
				if pages++; pages%10 == 0 {
					var stats runtime.MemStats
					runtime.GC()
					runtime.ReadMemStats(&stats)
					peak = max(peak, stats.HeapAlloc)
				}
			}
			for b.Loop() {
				if err := w.Run(b.Context(), Options{AtOnce: true, Progress: measure}); err != nil {
					b.Fatal(err)
				}
			}
			if reads := int(stripe.reads.Load()); reads != accounts*b.N {
				b.Fatalf("%d subscriptions were read, of %d", reads, accounts*b.N)
			}
			b.ReportMetric(float64(peak)/1024, "peak-live-KiB")
			b.ReportMetric(float64(table.writes.Load())/float64(accounts*b.N), "writes/account")
		})
	}
}
