package httpapi

import (
	"context"
	"encoding/csv"
	"io"
	"log/slog"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"
)

const (
	exportPageSize = 1000
	// How long a client may go without reading. The export as a whole has no limit.
	exportPatience = 30 * time.Second
	// Without it Excel reads UTF-8 as the local code page.
	byteOrderMark = "\uFEFF"
	// For a client behind an HTTP/1.0 proxy, to which an abort looks like the end.
	incompleteLine = "\r\nERROR: this export is incomplete\r\n"
)

// An export is a CSV file made page by page, so that a slow client holds no
// database connection.
type export[T, K any] struct {
	file   string
	start  K
	fetch  func(ctx context.Context, after K, limit int) ([]T, error)
	keyOf  func(T) K
	header []string
	cells  func(T) []string
}

func (e export[T, K]) stream(c echo.Context, log *slog.Logger) error {
	ctx := c.Request().Context()
	first, err := e.page(ctx, e.start)
	if err != nil {
		return err
	}
	response := c.Response()
	response.Header().Set(echo.HeaderContentType, "text/csv; charset=utf-8")
	response.Header().Set(echo.HeaderContentDisposition, "attachment; filename="+e.file)
	if c.Request().Method == http.MethodHead {
		return c.NoContent(http.StatusOK)
	}
	out := patientWriter{response}
	if err := e.write(ctx, out, first); err != nil {
		if ctx.Err() == nil {
			log.ErrorContext(ctx, "an export was cut off", "code", "EXPORT_FAILED", "route", c.Path(), "error", err)
			_, _ = io.WriteString(out, incompleteLine) // the client may be gone
			_ = http.NewResponseController(response.Writer).Flush()
		}
		panic(http.ErrAbortHandler) // returning would end the body as if it were whole
	}
	return nil
}

func (e export[T, K]) page(ctx context.Context, after K) ([]T, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	return e.fetch(ctx, after, exportPageSize)
}

func (e export[T, K]) write(ctx context.Context, out io.Writer, page []T) (err error) {
	if _, err := io.WriteString(out, byteOrderMark); err != nil {
		return err
	}
	file, records := csv.NewWriter(out), [][]string{e.header}
	for {
		for _, row := range page {
			records = append(records, e.cells(row))
		}
		if err := file.WriteAll(records); err != nil || len(page) < exportPageSize {
			return err
		}
		if page, err = e.page(ctx, e.keyOf(page[len(page)-1])); err != nil {
			return err
		}
		records = records[:0]
	}
}

// A patientWriter moves the write deadline on for as long as writes get through.
type patientWriter struct{ http.ResponseWriter }

func (w patientWriter) Write(data []byte) (int, error) {
	if err := http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(exportPatience)); err != nil {
		return 0, err
	}
	return w.ResponseWriter.Write(data)
}
