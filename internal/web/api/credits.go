package api

import (
	"cmp"
	"encoding/json"
	"math/big"
	"net/http"

	"github.com/paidup-dev/paidup/internal/catalog"
	"github.com/paidup-dev/paidup/internal/credit"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/input"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/web/apikey"
	"github.com/paidup-dev/paidup/internal/web/reply"
)

// amountOf reads a JSON number that is whole, however it is written: Python sends a computed 120 as 120.0.
func amountOf(field string, text json.RawMessage, least int64) (int64, error) {
	n := int64(-1)
	if f, _, err := big.ParseFloat(string(text), 10, 128, big.ToNearestEven); err == nil && f.IsInt() {
		n, _ = f.Int64() // One out of range is made the nearest, which is refused.
	}
	return n, credit.CheckAmount(field, n, least)
}

type spendRequest struct {
	Account entitlement.AccountID `json:"account"`
	Feature string                `json:"feature"`
	Amount  json.RawMessage       `json:"amount"`
	Note    string                `json:"note"`
	Partial bool                  `json:"partial"`
}

func (req spendRequest) spend(r *http.Request) (engine.Spend, error) {
	amount, err := amountOf("amount", req.Amount, 1)
	return engine.Spend{
		Account: req.Account, Key: r.Header.Get("Idempotency-Key"), Feature: req.Feature, Amount: amount, Note: req.Note, Partial: req.Partial,
	}, err
}

// takenReply answers a spend, a hold or its settling.
type takenReply struct {
	ID        string      `json:"id"`
	Taken     int64       `json:"taken"`
	Balance   int64       `json:"balance"`
	ExpiresAt record.Time `json:"expires_at,omitempty"`
	Unlimited bool        `json:"unlimited,omitempty"`
}

func replyTaken(w http.ResponseWriter, receipt *record.Receipt, err error) error {
	if err == nil {
		reply.JSON(w, http.StatusOK, takenReply{receipt.Entry, receipt.Taken, receipt.Balance, receipt.Until, receipt.Unlimited})
	}
	return err
}

func (s *server) spend(w http.ResponseWriter, r *http.Request, _ apikey.Key) error {
	req, err := decode[spendRequest](r)
	spend, badAmount := req.spend(r)
	if err = cmp.Or(err, badAmount); err != nil {
		return err
	}
	receipt, err := s.Credits.Spend(r.Context(), spend)
	return replyTaken(w, receipt, err)
}

type holdRequest struct {
	spendRequest
	For   string          `json:"for"`
	Ahead json.RawMessage `json:"ahead"`
}

func (s *server) hold(w http.ResponseWriter, r *http.Request, _ apikey.Key) error {
	req, err := decode[holdRequest](r)
	spend, badAmount := req.spend(r)
	if err = cmp.Or(err, badAmount); err != nil {
		return err
	}
	hold := engine.Hold{Spend: spend}
	if hold.For, err = catalog.ParseDuration(req.For); err != nil {
		return input.Errorf("for must say how long to hold the credits: %v", err)
	}
	if req.Ahead != nil {
		if hold.Ahead, err = amountOf("ahead", req.Ahead, 0); err != nil {
			return err
		}
	}
	receipt, err := s.Credits.Hold(r.Context(), hold)
	return replyTaken(w, receipt, err)
}

type settleRequest struct {
	Account entitlement.AccountID `json:"account"`
	Hold    string                `json:"hold"`
	Amount  json.RawMessage       `json:"amount"`
}

func (s *server) settle(w http.ResponseWriter, r *http.Request, _ apikey.Key) error {
	req, err := decode[settleRequest](r)
	amount, badAmount := amountOf("amount", req.Amount, 0)
	if err = cmp.Or(err, badAmount); err != nil {
		return err
	}
	receipt, err := s.Credits.Settle(r.Context(), engine.Settle{Account: req.Account, Key: r.Header.Get("Idempotency-Key"), Hold: req.Hold, Amount: amount})
	return replyTaken(w, receipt, err)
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
		release.Amount, err = amountOf("amount", req.Amount, 1)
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
