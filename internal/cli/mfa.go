package cli

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
)

// mfaSession is the longest that every role allows. The SDK's 15 minutes would ask again in the middle of an import.
const mfaSession = time.Hour

var mfaCode = regexp.MustCompile(`^\d{6}$`)

// askForMFA has a role that needs an MFA code ask for it, at the terminal or on the next line of stdin.
func (s *session) askForMFA(ctx context.Context, role *stscreds.AssumeRoleOptions) {
	if role.SerialNumber == nil {
		return
	}
	device := *role.SerialNumber
	role.Duration = cmp.Or(role.Duration, mfaSession)
	role.TokenProvider = func() (code string, err error) {
		if fd, interactive := terminal(s.Stdin); interactive {
			code, err = s.readHidden(ctx, fd, "MFA code for "+device)
		} else {
			code = s.readLine()
		}
		// Authenticators show a code as two groups of three.
		if code = strings.ReplaceAll(code, " ", ""); err == nil && !mfaCode.MatchString(code) {
			return "", errors.New("the profile needs an MFA code of six digits: type it at the prompt, or give it as the first line of stdin")
		}
		return code, err
	}
}
