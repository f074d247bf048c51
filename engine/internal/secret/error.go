package secret

import "errors"

// maskedError keeps an error's identity, and hides secrets in its text.
type maskedError struct {
	text  string
	cause error
}

func (e maskedError) Error() string { return e.text }

func (e maskedError) Is(target error) bool { return errors.Is(e.cause, target) }

// Error returns err with the secret values in its text masked. errors.Is still sees through it.
func (s *Set) Error(err error) error {
	if err == nil || !s.Contains(err.Error()) {
		return err
	}
	return maskedError{s.Text(err.Error()), err}
}
