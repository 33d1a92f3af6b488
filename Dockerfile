FROM golang:1.26.8-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
ENV OUT=/out
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-X main.version=$VERSION" -o "$OUT/purchased" .

FROM alpine:3.22.1
COPY --from=build /out/purchased /usr/local/bin/purchased
USER 65532:65532
ENV PURCHASED_LISTEN=0.0.0.0:8080
EXPOSE 8080
ENTRYPOINT ["purchased"]
CMD ["serve"]
