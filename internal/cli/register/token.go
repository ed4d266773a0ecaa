package register

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/davit-dev/davit/api/v1alpha1"
)

// newToken returns a token that does not expire in the same second as old,
// since its expiry is all that a ManagedCluster's status says of a token.
func newToken(ctx context.Context, workload client.Client, lifetime time.Duration, old string) (token string, err error) {
	owner := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.SystemNamespace, Name: account}}
	err = wait.ExponentialBackoffWithContext(ctx, wait.Backoff{Duration: time.Second, Steps: 3}, func(ctx context.Context) (bool, error) {
		request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(lifetime.Seconds()))}}
		if err := workload.SubResource("token").Create(ctx, owner, request); err != nil {
			return false, err
		}
		if token = request.Status.Token; expiryOf(token).IsZero() {
			return false, errors.New("the token that was issued states no expiry")
		}
		return !expiryOf(token).Equal(expiryOf(old)), nil
	})
	return token, err
}

// expiryOf reads the token's own claim, as the manager does; a TokenRequest's status can be a second off.
// It is zero if there is none.
func expiryOf(token string) time.Time {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return time.Time{}
	}
	var claims struct {
		Expires int64 `json:"exp"`
	}
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err != nil || json.Unmarshal(payload, &claims) != nil || claims.Expires <= 0 {
		return time.Time{}
	}
	return time.Unix(claims.Expires, 0)
}
