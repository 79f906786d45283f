// Two homes, each on its own link to a market. Every 10 s each sends a bid and gets a price.
// Usage: market ASCII_TRACE [lossy]. With `lossy`, the second home loses its second price.
#include "ns3/core-module.h"
#include "ns3/internet-module.h"
#include "ns3/network-module.h"
#include "ns3/point-to-point-module.h"

using namespace ns3;

NS_LOG_COMPONENT_DEFINE("Market");

constexpr uint16_t PORT = 9000;

void Bid(Ptr<Socket> home, Ipv4Address market) {
    auto bid = Create<Packet>(64);
    NS_LOG_INFO("sent bid " << bid->GetUid());
    home->SendTo(bid, 0, InetSocketAddress(market, PORT));
}

void Answer(Ptr<Socket> market) {
    Address home;
    auto bid = market->RecvFrom(home);
    NS_LOG_INFO("got bid " << bid->GetUid());
    auto price = Create<Packet>(64);
    NS_LOG_INFO("sent price " << price->GetUid() << " for " << bid->GetUid());
    market->SendTo(price, 0, home);
}

void Hear(Ptr<Socket> home) {
    auto price = home->Recv();
    NS_LOG_INFO("got price " << price->GetUid());
}

Ptr<Socket> Listen(Ptr<Node> node, uint16_t port, void (*handler)(Ptr<Socket>)) {
    auto socket = Socket::CreateSocket(node, UdpSocketFactory::GetTypeId());
    socket->Bind(InetSocketAddress(Ipv4Address::GetAny(), port));
    socket->SetRecvCallback(MakeCallback(handler));
    return socket;
}

int main(int argc, char** argv) {
    NS_ABORT_MSG_IF(argc < 2, "usage: market ASCII_TRACE [lossy]");
    NodeContainer nodes(3);
    InternetStackHelper().Install(nodes);
    Listen(nodes.Get(0), PORT, Answer);

    PointToPointHelper link;
    link.SetDeviceAttribute("DataRate", StringValue("1Mbps"));
    link.SetChannelAttribute("Delay", StringValue("5ms"));
    Ipv4AddressHelper addresses("10.1.1.0", "255.255.255.0");
    for (uint32_t home = 1; home <= 2; home++) {
        auto devices = link.Install(nodes.Get(0), nodes.Get(home));
        auto market = addresses.Assign(devices).GetAddress(0);
        addresses.NewNetwork();
        if (home == 2 && argc > 2) {
            auto loss = CreateObject<ReceiveListErrorModel>();
            loss->SetList({1});
            devices.Get(1)->SetAttribute("ReceiveErrorModel", PointerValue(loss));
        }
        auto socket = Listen(nodes.Get(home), PORT + 1, Hear);
        for (int round = 0; round < 3; round++) {
            Simulator::ScheduleWithContext(home, Seconds(1 + 10 * round), Bid, socket, market);
        }
    }
    link.EnableAsciiAll(AsciiTraceHelper().CreateFileStream(argv[1]));
    Simulator::Run();
    Simulator::Destroy();
}
