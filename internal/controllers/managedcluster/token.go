package managedcluster

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/davit-dev/davit/api/v1alpha1"
	"github.com/davit-dev/davit/internal/clusters"
)

const (
	defaultLifetime = 720 * time.Hour
	lastTimestamp   = 253402300799 // the end of the year 9999; a status cannot hold a later one
)

// tokenLife is read from the token itself, so it needs no status to survive. It is zero if the token does not say.
type tokenLife struct{ issued, expires time.Time }

func lifeOf(kubeconfig []byte) tokenLife {
	token, err := clusters.KubeconfigToken(kubeconfig)
	parts := strings.Split(token, ".")
	if err != nil || len(parts) != 3 {
		return tokenLife{}
	}
	var claims struct {
		Issued  int64 `json:"iat"`
		Expires int64 `json:"exp"`
	}
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err != nil || json.Unmarshal(payload, &claims) != nil || claims.Expires <= 0 || claims.Expires > lastTimestamp {
		return tokenLife{}
	}
	return tokenLife{issued: time.Unix(claims.Issued, 0), expires: time.Unix(claims.Expires, 0)}
}

// renewAt is the middle of the token's life, or of the wanted one if that is shorter.
// A credential with no known life is due at once.
func (l tokenLife) renewAt(wanted time.Duration) time.Time {
	return l.issued.Add(min(l.expires.Sub(l.issued), wanted) / 2)
}

type tokenState struct {
	life    tokenLife
	due     bool
	failure error         // of the last attempt at renewal
	recheck time.Duration // when to look again; 0 if an event will do
}

// tendToken reads the token's life, and has it renewed in the background if that is due. conn may be nil.
func (r *reconciler) tendToken(ctx context.Context, managed *v1alpha1.ManagedCluster, cluster clusters.Cluster, conn *clusters.Connection) (tokenState, error) {
	secret := &corev1.Secret{}
	if err := r.client.Get(ctx, cluster.Secret(), secret); client.IgnoreNotFound(err) != nil {
		return tokenState{}, err
	}
	kubeconfig := secret.Data[cluster.SecretKey]
	state := tokenState{life: lifeOf(kubeconfig)}
	if managed.Spec.TokenRenewal == nil {
		return state, nil
	}
	now, lifetime := r.clock.Now(), managed.Spec.TokenRenewal.Lifetime.Or(defaultLifetime)
	renewAt := state.life.renewAt(lifetime)
	state.due = !now.Before(renewAt)
	switch {
	case !state.due:
		state.recheck = renewAt.Sub(now)
	// One cluster's token must never be written into a kubeconfig that has since been pointed elsewhere.
	case conn != nil && conn.MadeFrom(kubeconfig):
		state.recheck, state.failure = r.renewer.ensure(renewal{managed: managed.DeepCopy(), conn: conn, secret: secret, key: cluster.SecretKey, lifetime: lifetime})
	case state.life.expires.After(now):
		state.recheck = state.life.expires.Sub(now)
	}
	return state, nil
}
