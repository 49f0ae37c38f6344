package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/account"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

// copies is a table of many accounts, each made when it is read by renaming one real
// account and its subscription. It holds none of them, so the heap is the listing's own.
type copies struct {
	record.Store
	count                           int
	subscription, account, purchase string
}

func (c *copies) List(context.Context, record.Range) iter.Seq2[record.Entry, error] {
	return func(yield func(record.Entry, error) bool) {
		for i := range c.count {
			if !yield(record.Entry{Key: record.Key{Partition: fmt.Sprint(i)}, Cursor: fmt.Sprint(i)}, nil) {
				return
			}
		}
	}
}

func (c *copies) Get(ctx context.Context, records ...record.Record) error {
	for _, r := range records {
		body, name := c.account, r.Header().Key.Partition
		switch r.(type) {
		case *record.Account:
		case *record.Purchase:
			body, name = c.purchase, strings.TrimPrefix(name, "purchase#sub_")
		default:
			return c.Store.Get(ctx, records...)
		}
		r.Header().Rev = 1
		if err := json.Unmarshal([]byte(strings.NewReplacer(c.subscription, "sub_"+name, "original", "user_"+name).Replace(body)), r); err != nil {
			return err
		}
	}
	return nil
}

// heapWatch takes the output, and notes the most that is live on the heap.
type heapWatch struct {
	writes, rows int
	peak         uint64
}

func liveHeap() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

func (h *heapWatch) Write(p []byte) (int, error) {
	if h.writes++; h.writes%20 == 1 {
		h.peak = max(h.peak, liveHeap())
	}
	h.rows += strings.Count(string(p), "\n")
	return len(p), nil
}

// BenchmarkAccounts shows that the live heap does not grow with the number of accounts. It leaves out DynamoDB and its SDK.
func BenchmarkAccounts(b *testing.B) {
	w := apptest.New(b)
	subscription := w.Buy("original", sample.Pro).Subscription
	stored := func(r record.Record) string {
		w.Must(w.Store.Get(b.Context(), r))
		body, err := json.Marshal(r)
		w.Must(err)
		return string(body)
	}
	listings := map[string]func(io.Writer, *account.Service) error{
		"accounts": func(out io.Writer, s *account.Service) error {
			return accountsCSV.print(out, rowsIn(s.List(b.Context(), account.Filter{})))
		},
		"check-all": func(out io.Writer, s *account.Service) error { return printAnswers(out, s.Export(b.Context())) },
	}
	for name, list := range listings {
		for _, count := range []int{1_000, 100_000} {
			b.Run(fmt.Sprint(name, "/", count), func(b *testing.B) {
				table := &copies{w.Store, count, subscription, stored(record.NewAccount("original")), stored(record.NewPurchase(subscription))}
				service := &account.Service{Store: table, Now: w.Now, Reader: engine.NewReader(table, w.Now, time.Minute)}
				liveHeap() // A second collection empties the pools that the set-up filled.
				before, out := liveHeap(), &heapWatch{}
				for b.Loop() {
					out.rows = 0
					if err := list(out, service); err != nil || out.rows < count {
						b.Fatalf("printed %d rows: %v", out.rows, err)
					}
				}
				b.ReportMetric(float64(int64(out.peak)-int64(before))/1024, "peak-live-KB")
			})
		}
	}
}
