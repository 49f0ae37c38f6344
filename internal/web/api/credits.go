package api

import (
	"cmp"
	"encoding/json"
	"math/big"
	"net/http"

	"github.com/paidup-dev/paidup/internal/credit"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/web/apikey"
	"github.com/paidup-dev/paidup/internal/web/reply"
)

// amountOf reads a JSON number that is whole, however it is written: Python sends a computed 120 as 120.0.
func amountOf(text json.RawMessage) (int64, error) {
	var n int64
	if f, _, err := big.ParseFloat(string(text), 10, 128, big.ToNearestEven); err == nil && f.IsInt() {
		n, _ = f.Int64() // One out of range is made the nearest, which is refused.
	}
	return n, credit.CheckAmount(n)
}

type spendRequest struct {
	Account entitlement.AccountID `json:"account"`
	Feature string                `json:"feature"`
	Amount  json.RawMessage       `json:"amount"`
	Note    string                `json:"note"`
}

type spendReply struct {
	ID      string `json:"id"`
	Balance int64  `json:"balance"`
}

func (s *server) spend(w http.ResponseWriter, r *http.Request, _ apikey.Key) error {
	req, err := decode[spendRequest](r)
	amount, badAmount := amountOf(req.Amount)
	if err = cmp.Or(err, badAmount); err != nil {
		return err
	}
	receipt, err := s.Credits.Spend(r.Context(), engine.Spend{
		Account: req.Account, Key: r.Header.Get("Idempotency-Key"), Feature: req.Feature, Amount: amount, Note: req.Note,
	})
	if err == nil {
		reply.JSON(w, http.StatusOK, spendReply{receipt.Entry, receipt.Balance})
	}
	return err
}

type releaseRequest struct {
	Account entitlement.AccountID `json:"account"`
	Spend   string                `json:"spend"`
	Amount  json.RawMessage       `json:"amount"`
}

type releaseReply struct {
	Balance int64 `json:"balance"`
}

func (s *server) release(w http.ResponseWriter, r *http.Request, _ apikey.Key) error {
	req, err := decode[releaseRequest](r)
	release := engine.Release{Account: req.Account, Key: r.Header.Get("Idempotency-Key"), Spend: req.Spend}
	// Null is refused like 0. It is what JavaScript makes of NaN, and must not release everything.
	if err == nil && req.Amount != nil {
		release.Amount, err = amountOf(req.Amount)
	}
	if err != nil {
		return err
	}
	receipt, err := s.Credits.Release(r.Context(), release)
	if err == nil {
		reply.JSON(w, http.StatusOK, releaseReply{receipt.Balance})
	}
	return err
}

func (s *server) credits(w http.ResponseWriter, r *http.Request, _ apikey.Key) error {
	query, err := parameters(r, "account", "feature", "cursor")
	if err != nil {
		return err
	}
	statement, err := s.Credits.Statement(r.Context(), entitlement.AccountID(query.Get("account")), query.Get("feature"), query.Get("cursor"))
	if err == nil {
		reply.JSON(w, http.StatusOK, statement)
	}
	return err
}
