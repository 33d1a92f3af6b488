package service

import "net/http"

func (s *Service) newConsole() http.Handler { return nil }
