package setup

import (
	"context"
	"strings"

	"github.com/paidup-dev/paidup/internal/notify"
	"github.com/paidup-dev/paidup/internal/ops/secret"
)

const notificationStep = "notification secret"

// notificationSecret keeps the list of secrets that sign notifications, newest first.
func (r *run) notificationSecret(ctx context.Context) error {
	list, err := Stored(ctx, r.Secrets, secret.NotifySecret)
	if err != nil {
		return err
	}
	held, _ := secret.Split(list)
	if len(held) == 0 || r.RotateNotificationSecret {
		return r.makeNotificationSecret(ctx, held)
	}
	if r.ShowNotificationSecret {
		r.result.NotificationSecret = held[0]
	}
	switch {
	case r.DropOldNotificationSecrets && len(held) > 1:
		if err := r.Secrets.Put(ctx, secret.NotifySecret, held[0]); err != nil {
			return err
		}
		return r.changed(ctx, notificationStep, "kept the newest and dropped %d", len(held)-1)
	case r.ShowNotificationSecret:
		r.kept(notificationStep, "already stored")
	default:
		r.kept(notificationStep, "already stored; --show-notification-secret prints it")
	}
	return nil
}

func (r *run) makeNotificationSecret(ctx context.Context, held []string) error {
	made := notify.NewSecret()
	if err := r.Secrets.Put(ctx, secret.NotifySecret, strings.Join(append([]string{made}, held...), ",")); err != nil {
		return err
	}
	r.result.NotificationSecret = made
	if len(held) == 0 {
		return r.changed(ctx, notificationStep, "made and stored")
	}
	return r.changed(ctx, notificationStep, "made a new one, which signs beside the old; in 5 minutes give it to your app, and then run paidup setup --drop-old-notification-secrets")
}
