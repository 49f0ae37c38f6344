package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/paidup-dev/paidup/internal/support"
)

func TestAGrantThatMayHaveBeenMadeGivesItsKey(t *testing.T) {
	for cause, want := range map[error]bool{
		fmt.Errorf("commit: %w", context.Canceled): true, io.ErrUnexpectedEOF: true, support.ErrNotPaid: false,
	} {
		err := grantFailure(cause, "K1")
		if strings.Contains(err.Error(), `--idempotency-key "K1"`) != want || errors.Is(err, context.Canceled) {
			t.Errorf("%v is reported as %v", cause, err)
		}
	}
}
