package manifest

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/kx-engine/kx/internal/object"
)

// resolve gives an unquoted scalar the type that kubectl's YAML 1.1 library does: nil, bool, int64, uint64 or
// float64. It reports false for a string.
func resolve(text []byte) (value any, typed bool) {
	if len(text) == 0 {
		return nil, true
	}
	if len(text) > len("false") && text[0] >= 'A' { // the commonest case: too long for a keyword, and no number
		return nil, false
	}
	switch string(text) {
	case "~", "null", "Null", "NULL":
		return nil, true
	case "true", "True", "TRUE", "y", "Y", "yes", "Yes", "YES", "on", "On", "ON":
		return true, true
	case "false", "False", "FALSE", "n", "N", "no", "No", "NO", "off", "Off", "OFF":
		return false, true
	case ".nan", ".NaN", ".NAN":
		return math.NaN(), true
	case ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF":
		return math.Inf(1), true
	case "-.inf", "-.Inf", "-.INF":
		return math.Inf(-1), true
	}
	if !numeric(text) {
		return nil, false
	}
	if text[0] == '.' {
		f, err := strconv.ParseFloat(string(text), 64)
		return f, err == nil
	}
	return resolveNumber(strings.ReplaceAll(string(text), "_", ""))
}

// numeric reports whether text has only the characters of a number, in any base.
func numeric(text []byte) bool {
	if c := text[0]; (c < '0' || c > '9') && c != '-' && c != '+' && c != '.' {
		return false
	}
	for _, c := range text {
		if lower := c | 0x20; c-'0' > 9 && lower-'a' > 'f'-'a' && lower != 'o' && lower != 'x' && c != '+' && c != '-' && c != '.' && c != '_' {
			return false
		}
	}
	return true
}

func resolveNumber(text string) (value any, typed bool) {
	if n, err := strconv.ParseInt(text, 0, 64); err == nil {
		return n, true
	}
	if n, err := strconv.ParseUint(text, 0, 64); err == nil {
		return n, true
	}
	if f, err := strconv.ParseFloat(text, 64); err == nil {
		return f, true
	}
	if digits, ok := strings.CutPrefix(text, "0b"); ok {
		n, err := strconv.ParseInt(digits, 2, 64)
		return n, err == nil
	}
	return nil, false
}

// wordBoolean reports whether a scalar that resolved to value is a boolean only in YAML 1.1, as "on" and "no" are.
func wordBoolean(text []byte, value any) bool {
	_, isBool := value.(bool)
	return isBool && len(text) < len("true")
}

var errNotFinite = errors.New("JSON has no infinity or NaN; put the value in quotes if it is text")

func appendScalar(out []byte, value any) ([]byte, error) {
	switch value := value.(type) {
	case string:
		return object.AppendString(out, value), nil
	case bool:
		return strconv.AppendBool(out, value), nil
	case int64:
		return strconv.AppendInt(out, value, 10), nil
	case uint64:
		return object.AppendFloat(out, float64(value)), nil
	case float64:
		if math.IsInf(value, 0) || math.IsNaN(value) {
			return out, errNotFinite
		}
		return object.AppendFloat(out, value), nil
	}
	return append(out, "null"...), nil
}

// keyName spells a resolved key as kubectl does.
func keyName(value any) (string, error) {
	switch value := value.(type) {
	case string:
		return value, nil
	case bool:
		return strconv.FormatBool(value), nil
	case int64:
		return strconv.FormatInt(value, 10), nil
	case float64:
		name := strconv.FormatFloat(value, 'g', -1, 32)
		if special, ok := map[string]string{"+Inf": ".inf", "-Inf": "-.inf", "NaN": ".nan"}[name]; ok {
			return special, nil
		}
		return name, nil
	case uint64:
		return "", errors.New("this key is too large a number; put it in quotes")
	}
	return "", errors.New("a key cannot be null or empty; put it in quotes if it is text")
}
